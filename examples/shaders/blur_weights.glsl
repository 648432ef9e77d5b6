// The binomial coefficients of order 8, from the middle outwards.
const float WEIGHTS[5] = float[](70.0 / 256.0, 56.0 / 256.0, 28.0 / 256.0, 8.0 / 256.0, 1.0 / 256.0);
