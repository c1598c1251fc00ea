#include "packed/checks.hpp"

#include <cstring>

#include "base/text.hpp"
#include "cuda/device.hpp"

namespace cornerturn::test {
namespace {

// One side of a case, worked out without the library.
class Side {
 public:
  Side(const PackedLayout& layout, int bits) : shape(layout.shape), strides(layout.strides), bits_(bits) {
    const int64_t row = shape.empty() ? 1 : shape[shape.size() - 1];
    padding = layout.pad_to_bytes == 0 ? 0 : round_up(row, layout.pad_to_bytes * 8 / bits) - row;
    if (strides.empty()) {
      strides = shape;
      int64_t stride = 1;
      for (std::size_t k = shape.size(); k-- > 0; stride *= k + 1 == shape.size() ? row + padding : shape[k]) {
        strides[k] = stride;
      }
    }
  }

  // The bytes that hold values, and `extra` more after the last.
  [[nodiscard]] Span span(int64_t extra) const {
    Span values{0, extra};
    for (std::size_t k = 0; k < shape.size(); ++k) {
      if (shape[k] == 0) return {0, 0};
      (strides[k] < 0 ? values.begin : values.end) += (shape[k] - 1) * strides[k];
    }
    return {values.begin * bits_ >> 3, (values.end * bits_ >> 3) + 1};
  }

  PerAxis shape;
  PerAxis strides;
  int64_t padding;

 private:
  int bits_;
};

class NaiveLoop {
 public:
  NaiveLoop(const PackedCase& test, const std::byte* src, std::byte* dst)
      : test_(test), from_(test.src, test.bits), to_(test.dst, test.bits), src_(src), dst_(dst) {}

  void run() const {
    walk(0, 0, 0, [&](int64_t /*from*/, int64_t to, bool ends_row) {
      for (int64_t k = 0; k <= (ends_row ? to_.padding : 0); ++k) dst_[(to + k) * test_.bits >> 3] = std::byte{0};
    });
    walk(0, 0, 0, [&](int64_t from, int64_t to, bool /*ends_row*/) {
      const std::byte value = src_[from * test_.bits >> 3] >> shift_of(from) & std::byte((1 << test_.bits) - 1);
      dst_[to * test_.bits >> 3] |= value << shift_of(to);
    });
  }

 private:
  [[nodiscard]] int shift_of(int64_t position) const {
    const auto before = static_cast<int>(position * test_.bits & 7);
    return test_.order == BitOrder::little ? before : 8 - test_.bits - before;
  }

  template <class Visit>
  void walk(std::size_t axis, int64_t from, int64_t to, const Visit& visit, bool is_last = true) const {
    if (axis == test_.axes.size()) return visit(from, to, is_last);
    for (int64_t i = 0; i < to_.shape[axis]; ++i) {
      walk(axis + 1, from + i * from_.strides[test_.axes[axis]], to + i * to_.strides[axis], visit,
           i + 1 == to_.shape[axis]);
    }
  }

  const PackedCase& test_;
  Side from_;
  Side to_;
  const std::byte* src_;
  std::byte* dst_;
};

class Array : public Block {
 public:
  Array(Span held, int64_t misalignment, uint64_t seed)
      : Block({{held.end - held.begin}, {}, 1}, misalignment, seed), pointer(zero - held.begin) {}

  std::byte* pointer;
};

// A copy on the device, at the same alignment.
class DeviceArray {
 public:
  DeviceArray(const Array& host, Forbid forbid)
      : host_(host), buffer_(host.bytes + 1024, nullptr), begin_(buffer_.data() + -address_of(buffer_.data()) % 1024) {
    cuda::copy_async(begin_, host.begin, host.bytes, nullptr);
    forbid(begin_, at(host.zero));
    forbid(at(host.zero + host.span.end), begin_ + host.bytes);
  }

  [[nodiscard]] std::byte* at(const std::byte* on_host) const { return begin_ + (on_host - host_.begin); }

  void copy_back() const {
    cuda::copy_async(host_.begin, begin_, host_.bytes, nullptr);
    cuda::synchronize(nullptr);
  }

 private:
  const Array& host_;
  cuda::Buffer buffer_;
  std::byte* begin_;
};

// Gaps, steps, reversals, broadcasts and overlapping windows.
void spread_source(Random& random, PackedLayout& layout) {
  layout.strides = layout.shape;
  int64_t stride = random.one_in(5) ? random.between(2, 9) : 1;
  for (std::size_t k = layout.shape.size(); k-- > 0;) {
    layout.strides[k] = random.one_in(10) ? 0 : random.one_in(6) ? -stride : stride;
    stride *= random.one_in(10) ? random.between(1, layout.shape[k]) : layout.shape[k];
    if (random.one_in(2)) stride = round_up(stride, random.one_of({8, 8, 128})) + random.one_of({0, 0, 1, 8});
  }
}

// The last axes stay one run, and the others get gaps of whole bytes, and any direction.
void spread_destination(Random& random, PackedLayout& layout, int bits) {
  const Side dense(layout, bits);
  layout.strides = dense.strides;
  const auto rank = static_cast<int64_t>(layout.shape.size());
  const int64_t outer = layout.pad_to_bytes > 0 ? rank - 1 : random.between(0, rank);
  if (outer == 0) return;
  int64_t stride = dense.strides[outer - 1];
  for (int64_t k = outer; k-- > 0; stride *= layout.shape[k]) {
    stride = round_up(stride, random.one_of({1, 1, 16, 64}) * 8 / bits) + random.one_of({0, 0, 8});
    layout.strides[k] = random.one_in(5) ? -stride : stride;
  }
}

}  // namespace

std::string PackedCase::text() const {
  return cornerturn::text(shape_text(src.shape), " axes ", list_text(axes), " bits ", bits,
                          order == BitOrder::big ? " big" : "", " strides ", list_text(src.strides), " -> ",
                          list_text(dst.strides), " padded to ", src.pad_to_bytes, " -> ", dst.pad_to_bytes,
                          " misaligned by ", src_misalignment, " -> ", dst_misalignment);
}

PackedCase dense_packed(const PerAxis& shape, const PerAxis& axes, int bits, int64_t pad_to_bytes, BitOrder order) {
  const PackedLayout src{shape, {}, pad_to_bytes};
  return {src, packed::permuted_layout(src, axes), axes, bits, order};
}

PackedCase random_packed(Random& random, int64_t max_values) {
  Case shapes = random.dense(max_values);
  while (shapes.src.element_bytes != 1) shapes = random.dense(max_values);
  const auto padding = [&] { return random.one_of({0, 0, 0, 1, 1, 1, 4, 4, 3, 16, 64}); };
  PackedCase test = dense_packed(shapes.src.shape, shapes.axes, static_cast<int>(random.one_of({1, 2, 4})), padding(),
                                 random.one_in(3) ? BitOrder::big : BitOrder::little);
  if (random.one_in(3)) test.dst.pad_to_bytes = padding();
  if (random.one_in(3)) spread_source(random, test.src);
  if (random.one_in(4)) spread_destination(random, test.dst, test.bits);
  test.src_misalignment = shapes.src_misalignment;
  test.dst_misalignment = shapes.dst_misalignment;
  return test;
}

engine::PackedOptions random_packed_options(Random& random) {
  const auto one_of = [&](std::initializer_list<int64_t> values) { return static_cast<int>(random.one_of(values)); };
  engine::PackedOptions options;
  cpu::PackedTuning& tuning = options.cpu_tuning;
  const cpu::KernelSets sets = cpu::supported_kernels();
  tuning.moves.kernels = sets[static_cast<int>(random.between(0, sets.size() - 1))];
  tuning.moves.thread_start_bytes = random.one_in(4) ? 16 : tuning.moves.thread_start_bytes;
  tuning.moves.stream_from_bytes = random.one_in(2) ? 0 : tuning.moves.stream_from_bytes;
  tuning.box_bytes = one_of({64, 1024, 8192, 65536});
  tuning.src_piece_bytes = one_of({3, 64, 128});
  tuning.dst_piece_bytes = one_of({5, 64, 128, 512});
  tuning.strip_ahead_rows = one_of({0, 64});
  tuning.writing_prefetches = one_of({0, 1}) == 1;
  tuning.least_strip_groups = one_of({1, 128});
  tuning.least_unaligned_values = 0;
  tuning.gathered_bytes = one_of({3, 64});
  const int unit_bytes = one_of({1, 4, 16, 32});
  options.gpu_wish = {one_of({1, 2, 3, 8}), (unit_bytes + 3) / 4 + one_of({1, 3, 4, 8, 8, 16}), unit_bytes,
                      one_of({1, 3}), 0};
  return options;
}

std::string check_packed(const PackedCase& test, const Target& target, const engine::PackedOptions& options,
                         Forbid forbid) {
  const Side to(test.dst, test.bits);
  const Array src(Side(test.src, test.bits).span(0), test.src_misalignment, 1);
  const Array dst(to.span(to.padding), test.dst_misalignment, 2);
  const Array expected(to.span(to.padding), test.dst_misalignment, 2);
  NaiveLoop(test, src.pointer, expected.pointer).run();
  try {
    const packed::Packing packing = packed::make_packing(test.src, test.dst, test.axes, test.bits, test.order);
    if (std::holds_alternative<Cpu>(target)) {
      src.set_guards_fatal(true), dst.set_guards_fatal(true);
      engine::permute_packed(target, packing, src.pointer, dst.pointer, options);
      src.set_guards_fatal(false), dst.set_guards_fatal(false);
    } else {
      const DeviceArray device_src(src, forbid);
      const DeviceArray device_dst(dst, forbid);
      engine::permute_packed(target, packing, device_src.at(src.pointer), device_dst.at(dst.pointer), options);
      device_dst.copy_back();
    }
  } catch (const Error& error) {
    return text(error.what(), " for ", test.text());
  }
  if (std::memcmp(dst.begin, expected.begin, dst.bytes) == 0) return "";
  return text("wrong byte at offset ",
              std::mismatch(dst.begin, dst.begin + dst.bytes, expected.begin).first - dst.pointer, " for ",
              test.text());
}

}  // namespace cornerturn::test
