// Any convolution, in either layout, as products of weights and patches that are copied element by element. It is
// several times slower than the kernels of convolution.hpp, and takes a small part of their time to compile.
#ifndef STATIGRAD_ISA

#include <statigrad/backend/cpu/matmul/product.hpp>
#include <statigrad/backend/cpu/scratch.hpp>
#include <statigrad/plan/geometry.hpp>

#define STATIGRAD_KERNELS "conv/plain.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

namespace statigrad::detail::cpu::STATIGRAD_ISA {

/// Threads share the images, and take their output pixels in blocks. In a block's matrices, each pixel is a column.
template <class T>
class PlainConvolution {
 public:
  PlainConvolution(const ir::WindowGeometry<Index>& shape, bool is_planar) : shape_(shape), is_planar_(is_planar) {}

  void output(const T* x, const T* w, T* y, Finish finish) const {
    for_each_block([&](const Block& block) {
      gather(block.inputs, block, x, block.patches);
      product({w + block.weights, outputs_, terms_, 1}, {block.patches, terms_, most_pixels, 1}, block, block.results);
      for (Index row = 0; row < outputs_; ++row) {
        T* const channel = y + block.outputs.first + row * block.outputs.channel_stride;
        for (Index i = 0; i < block.pixels; ++i)
          channel[block.outputs.places[i]] = block.results[row * most_pixels + i];
      }
    });
    finish(0, shape_.batch * out_pixels_ * shape_.out_channels);
  }

  void input_gradient(const T* dy, const T* w, T* dx, Finish finish) const {
    const Index size = shape_.batch * in_pixels_ * shape_.in_channels;
    clear(dx, size);
    for_each_block([&](const Block& block) {
      gather(block.outputs, block, dy, block.results);
      product({w + block.weights, terms_, 1, terms_}, {block.results, outputs_, most_pixels, 1}, block, block.patches);
      for (Index row = 0; row < terms_; ++row) {
        T* const channel = dx + block.inputs.first + row / taps_ * block.inputs.channel_stride;
        const Index* const places = block.inputs.places + row % taps_ * most_pixels;
        for (Index i = 0; i < block.pixels; ++i) {
          if (places[i] != padding) channel[places[i]] += block.patches[row * most_pixels + i];
        }
      }
    });
    finish(0, size);
  }

  void weight_gradient(const T* x, const T* dy, T* dw) const {
    const Index size = shape_.out_channels * terms_;
    const Scratch<T> sums(threads_ * size);
    clear(sums.data(), threads_ * size);
    for_each_block([&](const Block& block) {
      gather(block.inputs, block, x, block.patches);
      gather(block.outputs, block, dy, block.results);
      product({block.results, outputs_, most_pixels, 1}, {block.patches, block.pixels, 1, most_pixels}, block,
              sums.data() + block.thread * size + block.weights, /*sums_pixels=*/true);
    });
    clear(dw, size);
    for (int thread = 0; thread < threads_; ++thread) {
      for (Index i = 0; i < size; ++i) dw[i] += sums.data()[thread * size + i];
    }
  }

 private:
  static constexpr Index most_pixels = 96;
  static constexpr Index padding = -1;

  struct Matrix {
    const T* data;
    Index rows, row_stride, column_stride;
  };

  /// Where a block's pixels lie in the input or the output.
  struct Places {
    Index* places;  ///< For each tap, a row of offsets in the first channel.
    Index taps, channels, channel_stride;
    Index first = 0;  ///< The offset of the group's first channel.
  };

  /// Some pixels, for one group.
  struct Block {
    int thread;
    Places inputs, outputs;
    Index* tables;
    T* patches;  ///< A row for each input channel and tap.
    T* results;  ///< A row for each output channel.
    Index pixels = 0;
    Index weights = 0;  ///< The offset of the group's.
  };

  void for_each_block(const auto& visit) const {
    for_each_block([](const void* erased, const Block& block) { (*static_cast<decltype(&visit)>(erased))(block); },
                   &visit);
  }

  [[gnu::noinline]] void for_each_block(void (*visit)(const void*, const Block&), const void* context) const {
    const Index table_size = (taps_ + 1) * most_pixels;
    const Index index_count = table_size + 2 * (terms_ + outputs_) + most_pixels;
    const Index element_count = (terms_ + outputs_) * most_pixels;
    const Scratch<Index> indices(threads_ * index_count);
    const Scratch<T> elements(threads_ * element_count);
    parallel_for(shape_.batch, threads_, [&](Index begin, Index end, int thread) {
      Index* const places = indices.data() + thread * index_count;
      T* const patches = elements.data() + thread * element_count;
      Block block{thread,
                  {places + most_pixels, taps_, inputs_, is_planar_ ? in_pixels_ : 1},
                  {places, 1, outputs_, is_planar_ ? out_pixels_ : 1},
                  places + table_size,
                  patches,
                  patches + terms_ * most_pixels};
      for (Index pixel = begin * out_pixels_; pixel < end * out_pixels_; pixel += most_pixels) {
        block.pixels = lesser(most_pixels, end * out_pixels_ - pixel);
        for (Index i = 0; i < block.pixels; ++i) locate(pixel + i, block.inputs.places + i, block.outputs.places[i]);
        for (Index group = 0; group < shape_.groups; ++group) {
          block.inputs.first = group * inputs_ * block.inputs.channel_stride;
          block.outputs.first = group * outputs_ * block.outputs.channel_stride;
          block.weights = group * outputs_ * terms_;
          visit(context, block);
        }
      }
    });
  }

  /// Finds a pixel of the output, and those of the input that it reads, which go down a column of the table.
  void locate(Index number, Index* inputs, Index& output) const {
    const auto& depth = shape_.depth;
    const auto& height = shape_.height;
    const auto& width = shape_.width;
    const Index image = number / out_pixels_;
    const Index pixel = number % out_pixels_;
    output = image * out_pixels_ * shape_.out_channels + pixel * (is_planar_ ? 1 : shape_.out_channels);
    const Index front = pixel / width.out / height.out * depth.stride - depth.padding_before;
    const Index top = pixel / width.out % height.out * height.stride - height.padding_before;
    const Index left = pixel % width.out * width.stride - width.padding_before;
    for (Index z = front; z < front + depth.kernel * depth.dilation; z += depth.dilation) {
      for (Index y = top; y < top + height.kernel * height.dilation; y += height.dilation) {
        for (Index x = left; x < left + width.kernel * width.dilation; x += width.dilation, inputs += most_pixels) {
          const bool is_inside = z >= 0 && z < depth.in && y >= 0 && y < height.in && x >= 0 && x < width.in;
          const Index within = ((z * height.in + y) * width.in + x) * (is_planar_ ? 1 : shape_.in_channels);
          *inputs = is_inside ? image * in_pixels_ * shape_.in_channels + within : padding;
        }
      }
    }
  }

  [[gnu::noinline]] static void gather(const Places& from, const Block& block, const T* array, T* matrix) {
    const Index pixels = block.pixels;
    for (Index row = 0; row < from.channels * from.taps; ++row, matrix += most_pixels) {
      const Index first = from.first + row / from.taps * from.channel_stride;
      const Index* const places = from.places + row % from.taps * most_pixels;
      for (Index i = 0; i < pixels; ++i) matrix[i] = places[i] == padding ? T{} : array[first + places[i]];
    }
  }

  /// `c` becomes `a * b`, a matrix of the block. If the product sums over the pixels, it is added to weights instead.
  [[gnu::noinline]] void product(const Matrix& a, const Matrix& b, const Block& block, T* c,
                                 bool sums_pixels = false) const {
    Index* const a_rows = block.tables;
    Index* const c_rows = a_rows + a.rows;
    Index* const a_depths = c_rows + a.rows;
    fill_offsets(a_rows, a.rows, 0, a.row_stride);
    fill_offsets(c_rows, a.rows, 0, sums_pixels ? terms_ : most_pixels);
    fill_offsets(a_depths, b.rows, 0, a.column_stride);
    multiply<T, Pairing::broadcast>({a.rows, sums_pixels ? terms_ : block.pixels, b.rows, a.data, a_rows, a_depths,
                                     b.data, b.row_stride, b.column_stride, c, c_rows, sums_pixels});
  }

  ir::WindowGeometry<Index> shape_;
  bool is_planar_;
  Index in_pixels_ = shape_.depth.in * shape_.height.in * shape_.width.in;
  Index out_pixels_ = shape_.depth.out * shape_.height.out * shape_.width.out;
  Index taps_ = shape_.depth.kernel * shape_.height.kernel * shape_.width.kernel;
  Index inputs_ = shape_.in_channels / greater(shape_.groups, 1);  // In a group. An empty batch of vmap has none.
  Index outputs_ = shape_.out_channels / greater(shape_.groups, 1);
  Index terms_ = inputs_ * taps_;
  int threads_ = threads_for(2 * shape_.batch * out_pixels_ * shape_.out_channels * terms_);
};

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
