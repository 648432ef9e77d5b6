"""Users' shaders: compiles and reflects them, fills their inputs, and chains them into effects."""
