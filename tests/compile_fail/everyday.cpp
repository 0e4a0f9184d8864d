// Wrong equations, shapes and lengths in einsum, the diagonals, the ranges and sorting.
#include <cmath>

#include <statigrad/statigrad.hpp>

namespace sg = statigrad;

const sg::Tensor<float, 3, 4> matrix;
const sg::Tensor<float, 4> vector;

// case: the extents of a letter agree
// error: einsum: the extents of one letter must be equal or 1; got float[3, 4] and float[3, 4]
void letter_extents() {
#ifdef MISTAKE
  (void)sg::einsum<"ij,jk->ik">(matrix, matrix);
#else
  (void)sg::einsum<"ij,kj->ik">(matrix, matrix);
#endif
}

// case: a term fits its operand
// error: einsum: each term must have one letter for each axis
void term_rank() {
#ifdef MISTAKE
  (void)sg::einsum<"ij,jk">(matrix, vector);
#else
  (void)sg::einsum<"ij, j">(matrix, vector);
#endif
}

// case: an equation holds letters
// error: einsum: the equation may hold only letters
void syntax() {
#ifdef MISTAKE
  (void)sg::einsum<"i1->i">(matrix);
#else
  (void)sg::einsum<"i...->i">(matrix);
#endif
}

// case: the result's letters come from the operands
// error: einsum: each letter of the result must be in some operand
void unknown_letter() {
#ifdef MISTAKE
  (void)sg::einsum<"ij->k">(matrix);
#else
  (void)sg::einsum<"ij->ji">(matrix);
#endif
}

// case: a cross product is of three elements, and generic code after it stays quiet
// error: cross: the operands must have the extent 3 along the axis
void cross_of_four() {
#ifdef MISTAKE
  (void)sin(floor(sg::cross(matrix, matrix)));
#else
  (void)sin(floor(sg::cross<0>(matrix, matrix)));
#endif
}

// case: topk reports once
// error: topk: k must be from 0 to the extent of the axis
void too_many() {
#ifdef MISTAKE
  (void)sg::topk<5>(matrix);
#else
  (void)sg::topk<4>(matrix);
#endif
}

// case: the axis of roll is a template argument
// error: roll: give one shift for each axis
void roll_axis() {
#ifdef MISTAKE
  (void)sg::roll(matrix, 1, 0);
#else
  (void)sg::roll<0>(matrix, 1);
#endif
}

// case: a constant extent takes no length
// error: arange: give the length of each dynamic extent
void needless_length() {
#ifdef MISTAKE
  (void)sg::arange<float, 3>(3);
#else
  (void)sg::arange<float, sg::dynamic>(3);
#endif
}

// case: the axis of sort is a template argument
// error: sort: axes and sizes are template arguments: write sort<1>(x)
void sort_axis() {
#ifdef MISTAKE
  (void)sg::sort(matrix, 1);
#else
  (void)sg::sort<1>(matrix);
#endif
}

// case: a trace is of a matrix
// error: trace: the input must be a matrix
void trace_of_vector() {
#ifdef MISTAKE
  (void)sg::trace(vector);
#else
  (void)sg::trace(matrix);
#endif
}

// case: one_hot takes integers
// error: one_hot:
// error: integers
void floating_labels() {
#ifdef MISTAKE
  (void)sg::one_hot<3>(vector);
#else
  (void)sg::one_hot<3>(sg::argmax<1>(matrix));
#endif
}
