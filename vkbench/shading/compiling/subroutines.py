"""Rewrites OpenGL's subroutines, which Vulkan lacks. Each subroutine uniform becomes a specialization constant."""

import re

TYPE = re.compile(r"\bsubroutine\s+(?!uniform)(\w+)\s+(\w+)\s*\([^)]*\)\s*;")
UNIFORM = re.compile(r"(?:\blayout\s*\([^)]*\)\s*)?\bsubroutine\s+uniform\s+(\w+)\s+(\w+)\s*;")
QUALIFIER = r"(?:\blayout\s*\([^)]*\)\s*)?\bsubroutine\s*\(([^)]*)\)"
FUNCTION = re.compile(rf"{QUALIFIER}\s*(\w+)\s+(\w+)\s*\(([^)]*)\)")
# The shader has no constants of its own, as a rule, and this is far from the numbers that any would have.
FIRST_CONSTANT_ID = 1000


def without_subroutines(code: str) -> str:
    """The constant chooses among the functions of its type, in their order from 0. Every line keeps its number."""
    choosers = []
    for number, uniform in enumerate(UNIFORM.finditer(code), FIRST_CONSTANT_ID):
        kind, name = uniform.groups()
        functions = [each[1:] for each in FUNCTION.findall(code) if kind in re.findall(r"\w+", each[0])]
        if not functions:
            continue
        result, _, parameters = functions[0]
        arguments = ", ".join(re.findall(r"\w\s+(\w+)\s*(?:\[\w*\]\s*)?(?:,|$)", parameters))
        statement = "{}; return;" if result == "void" else "return {};"
        *others, last = (statement.format(f"{function}({arguments})") for _, function, _ in functions)
        branches = "".join(f"if ({name} == {index}) {{ {each} }} " for index, each in enumerate(others))
        signature = f"{result} {name}_chosen({' '.join(parameters.split())})"
        choosers.append(f"{signature} {{ {branches}{last} }}")
        declarations = f"layout(constant_id = {number}) const int {name} = 0; {signature};"
        code = re.sub(rf"\b{name}(?=\s*\()", f"{name}_chosen", code)
        code = code.replace(uniform[0], declarations + _line_ends(uniform[0]))
    for pattern in (TYPE, QUALIFIER) if choosers else ():
        code = re.sub(pattern, lambda found: _line_ends(found[0]), code)
    return "\n".join([code, *choosers])


def _line_ends(text: str) -> str:
    return "\n" * text.count("\n")
