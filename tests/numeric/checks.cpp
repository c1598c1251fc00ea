#include "numeric/checks.hpp"

#include <cmath>
#include <cstring>
#include <deque>
#include <numeric>

#include "base/text.hpp"
#include "cpu/numeric/convert.hpp"
#include "cuda/numeric.hpp"
#include "cuda/plan/gpu_plan.hpp"
#include "kernels/device_hooks.hpp"
#include "numeric/reference.hpp"
#include "transfer/converting.hpp"

namespace cornerturn::test {
namespace {

using namespace numeric;

// An array between guard bytes, with a twin for the reference to work on, and on request a copy on the device.
class Array {
 public:
  Array(const Layout& layout, int64_t misalignment, uint64_t seed)
      : actual_(layout, misalignment, seed), expected_(layout, misalignment, seed) {}

  [[nodiscard]] std::byte* expected() const { return expected_.zero; }

  // Gives the library what the twin holds now.
  std::byte* hand_over(bool to_device) {
    std::memcpy(actual_.begin, expected_.begin, actual_.bytes);
    if (!to_device) return actual_.set_guards_fatal(true), actual_.zero;
    on_device_ = buffer_.emplace(actual_.bytes + 1024, nullptr).data();
    on_device_ += -address_of(on_device_) % 1024;
    cuda::copy_async(on_device_, actual_.begin, actual_.bytes, nullptr);
    std::byte* zero = on_device_ + (actual_.zero - actual_.begin);
    forbid_access(on_device_, zero + actual_.span.begin);
    forbid_access(zero + actual_.span.end, on_device_ + actual_.bytes);
    return zero;
  }

  [[nodiscard]] std::string difference(const char* name) const {
    actual_.set_guards_fatal(false);
    if (on_device_ != nullptr) {
      cuda::copy_async(actual_.begin, on_device_, actual_.bytes, nullptr);
      cuda::synchronize(nullptr);
    }
    const auto [got, wanted] = std::mismatch(actual_.begin, actual_.begin + actual_.bytes, expected_.begin);
    if (got == actual_.begin + actual_.bytes) return "";
    return text("byte ", got - actual_.zero, " of ", name, " is ", static_cast<int>(*got), " and not ",
                static_cast<int>(*wanted), "; ");
  }

 private:
  Block actual_;
  Block expected_;
  std::optional<cuda::Buffer> buffer_;
  std::byte* on_device_ = nullptr;
};

template <class Visit>
void for_each_index(const PerAxis& shape, const Visit& visit) {
  if (std::count(shape.begin(), shape.end(), 0) > 0) return;
  PerAxis index = std::vector<int>(shape.size());
  for (std::size_t k = 1; k > 0;) {
    visit(index);
    for (k = shape.size(); k > 0 && ++index[k - 1] == shape[k - 1]; --k) index[k - 1] = 0;
  }
}

int64_t offset_of(const PerAxis& index, const PerAxis& strides) {
  return std::inner_product(index.begin(), index.end(), strides.begin(), int64_t{0});
}

NumberType part_of(NumberType type) { return type == c64 ? f32 : type == c128 ? f64 : type; }

// Random bits are mostly too large or too small to show a wrong sum, so most elements get an ordinary value.
void fill_with_ordinary_values(const Layout& layout, NumberType type, std::byte* zero, Random& random) {
  const PerAxis strides = strides_of(layout, "array");
  for_each_index(layout.shape, [&](const PerAxis& index) {
    for (int part = 0; part < bytes_of(type); part += bytes_of(part_of(type))) {
      const double value = static_cast<double>(random.between(-100000, 100000)) / 999;
      if (!random.one_in(8)) reference_encode(part_of(type), value, zero + offset_of(index, strides) + part);
    }
  });
}

void run_conversion(const ConvertCase& test, const Conversion& conversion, Way way, const std::byte* src,
                    std::byte* dst) {
  const Case& layouts = test.layouts;
  const Target target = way < Way::gpu ? Target(Cpu{}) : Target(Cuda{});
  if (way == Way::cpu_plan || way == Way::gpu_plan) {
    const Plan plan(target, layouts.src, layouts.dst, layouts.axes, {.in_place = test.in_place}, conversion);
    std::vector<std::byte> on_host(way == Way::cpu_plan ? plan.workspace_bytes() : 0);
    const cuda::Buffer on_device(way == Way::cpu_plan ? 0 : plan.workspace_bytes(), nullptr);
    return plan.run(src, dst,
                    {.workspace = {on_host.empty() ? on_device.data() : on_host.data(), plan.workspace_bytes()}});
  }
  const Converting problem = make_converting(layouts.src, layouts.dst, layouts.axes, conversion);
  if (way == Way::cpu || way == Way::gpu || test.in_place || problem.empty || problem.changes_nothing()) {
    return convert(way >= Way::to_gpu ? Cuda{.allow_host_memory = true} : target, src, layouts.src, dst, layouts.dst,
                   layouts.axes, conversion);
  }
  if (way >= Way::to_gpu) return transfer::convert(0, problem, src, dst, nullptr, problem.elements() + 64);
  if (way == Way::gpu_tiles) {
    const uint64_t from = address_of(src) + problem.src_origin_bytes;
    const uint64_t to = address_of(dst) + problem.dst_origin_bytes;
    const int alignment = gpu_alignments[converting_alignment_class(problem, from, to)];
    const ConvertingPlan plan = plan_converting(problem, alignment, cuda::facts_of(0), 0);
    return plan.tiles ? cuda::convert_tiles(plan, problem, from, to, nullptr)
                      : cuda::convert_elements(problem, from, to, nullptr);
  }
  cpu::ConvertingTuning tuning{.baseline_loops = way == Way::cpu_baseline};
  if (way == Way::cpu_small_boxes) {
    tuning.box_bytes = 6000;
    tuning.moves.crowded_pitch_bytes = 64;
    tuning.moves.stream_from_bytes = tuning.moves.thread_start_bytes = 1;
  }
  cpu::convert(problem, src, dst, 3, tuning);
}

// `run` and `compare` both happen whatever the other does.
std::string report_on(const std::string& what, const std::function<void()>& run,
                      const std::function<std::string()>& compare) {
  std::string report;
  try {
    run();
  } catch (const Error& error) {
    report = text(error.what(), "; ");
  }
  allow_all_access();
  report += compare();
  return report.empty() ? "" : text(report, "for ", what);
}

}  // namespace

std::string way_name(const testing::TestParamInfo<Way>& info) {
  constexpr const char* names[] = {"Cpu",     "CpuPlan",  "CpuSmallBoxes", "CpuBaseline", "Gpu",
                                   "GpuPlan", "GpuTiles", "ToGpu",         "FromGpu",     "ThroughGpu"};
  return names[static_cast<int>(info.param)];
}

ConvertCase dense_conversion(const PerAxis& shape, const PerAxis& axes, const Conversion& conversion) {
  ConvertCase test{dense_case(shape, axes, bytes_of(conversion.from)), conversion};
  test.layouts.dst = {test.layouts.dst.shape, {}, bytes_of(conversion.to)};
  return test;
}

ConvertCase random_conversion(Random& random, int64_t max_elements, bool aligned) {
  const bool complex = random.one_in(6);
  const auto any_type = [&] { return all_types[complex ? random.between(10, 11) : random.between(0, 9)]; };
  Conversion conversion{any_type(), any_type()};
  conversion.conjugate = random.one_in(2);
  Case layouts;
  do {
    layouts = random.one_in(2) ? random.dense(max_elements) : random.strided(max_elements);
  } while (layouts.src.element_bytes != 1);
  const auto widen = [&](Layout& layout, int64_t& misalignment, int bytes) {
    layout.element_bytes = bytes;
    for (std::size_t k = 0; k < layout.strides_bytes.size(); ++k) layout.strides_bytes[k] *= bytes;
    if (aligned) misalignment *= bytes;
  };
  widen(layouts.src, layouts.src_misalignment, bytes_of(conversion.from));
  widen(layouts.dst, layouts.dst_misalignment, bytes_of(conversion.to));
  const auto number = [&] {
    return Coefficient(-1.7 + random.between(0, 9), complex ? 0.3 * random.between(0, 2) : 0);
  };
  for (Coefficient* coefficient : {&conversion.scale, &conversion.shift}) {
    if (random.one_in(2)) *coefficient = number();
    if (random.one_in(8)) *coefficient = Coefficient::array(nullptr);
    if (random.one_in(3)) *coefficient = Coefficient::array(nullptr, random.between(0, std::ssize(layouts.axes) - 1));
  }
  if (random.one_in(4)) conversion.beta = number();
  return {layouts, conversion};
}

ConvertCase hard_values(NumberType from, NumberType to) {
  std::vector<std::byte> source;
  const auto append = [&](auto bits, int bytes) {
    source.resize(source.size() + bytes);
    std::memcpy(&*source.end() - bytes, &bits, bytes);
  };
  const auto append_with_neighbours = [&](auto value) {
    const auto far = std::numeric_limits<decltype(value)>::infinity();
    for (const auto each : {value, std::nextafter(value, far), std::nextafter(value, -far), -value}) {
      append(each, sizeof each);
    }
  };
  if (bytes_of(from) <= 2) {
    for (int bits = 0; bits < 1 << 8 * bytes_of(from); ++bits) append(bits, bytes_of(from));
  } else {
    // Wide results have too many values, so for those the leading bits take all patterns.
    const int shift = bytes_of(to) <= 2 ? 0 : 8 * bytes_of(to) - 12;
    for (uint64_t pattern = 0; pattern < (shift > 0 ? 1U << 12 : 1U << 8 * bytes_of(to)); ++pattern) {
      const uint64_t bits[] = {pattern << shift, (pattern << shift) - 1, (pattern << shift) - 2};
      double values[3];
      for (int k = 0; k < 3; ++k) values[k] = reference_decode(to, reinterpret_cast<const std::byte*>(bits + k));
      // The second tie serves where the first value is an infinity, a NaN or across a wrap.
      for (const double value : {values[0], values[0] / 2 + values[1] / 2, values[1] + (values[1] - values[2]) / 2}) {
        if (shift == 0 && pattern % 128 > 2 && pattern % 61 != 0 && bytes_of(to) == 2) continue;
        from == f32 ? append_with_neighbours(static_cast<float>(value)) : append_with_neighbours(value);
      }
    }
    for (const double value : {1e10, 1e30, 3.4e38, double{INFINITY}}) {
      from == f32 ? append_with_neighbours(static_cast<float>(value)) : append_with_neighbours(value * value);
    }
  }
  source.resize(round_up(std::ssize(source), 64 * bytes_of(from)));
  ConvertCase test = dense_conversion({64, std::ssize(source) / 64 / bytes_of(from)}, {1, 0}, {from, to});
  test.source = std::move(source);
  return test;
}

std::string check_conversion(const ConvertCase& test, Way way) {
  const Case& layouts = test.layouts;
  Conversion conversion = test.conversion;
  const bool src_on_device = way >= Way::gpu && way != Way::to_gpu && way != Way::through_gpu;
  const bool dst_on_device = way >= Way::gpu && way < Way::from_gpu;
  Random random(layouts.src.shape.size());
  Array src(layouts.src, layouts.src_misalignment, 1);
  Array dst(layouts.dst, layouts.dst_misalignment, 2);
  if (test.source.empty()) {
    fill_with_ordinary_values(layouts.src, conversion.from, src.expected(), random);
    fill_with_ordinary_values(layouts.dst, conversion.to, dst.expected(), random);
  } else {
    std::memcpy(src.expected(), test.source.data(), test.source.size());
  }
  if (test.in_place) std::memcpy(dst.expected(), src.expected(), layouts.problem().total_bytes());
  std::byte* to = dst.hand_over(dst_on_device);
  const std::byte* from = test.in_place ? to : src.hand_over(src_on_device);
  if (test.in_place) src.hand_over(false);

  const NumberType arithmetic = arithmetic_type(conversion.from, conversion.to);
  std::optional<Array> arrays[2];
  Coefficient* const coefficients[] = {&conversion.scale, &conversion.shift};
  for (int k = 0; k < 2; ++k) {
    if (!coefficients[k]->values) continue;
    const Layout layout{
        {coefficients[k]->axis ? layouts.dst.shape[*coefficients[k]->axis] : 1}, {}, bytes_of(arithmetic)};
    fill_with_ordinary_values(layout, arithmetic, arrays[k].emplace(layout, 0, 3 + k).expected(), random);
    coefficients[k]->values = arrays[k]->hand_over(src_on_device);
  }

  const PerAxis dst_strides = strides_of(layouts.dst, "destination");
  PerAxis src_strides;
  for (const int64_t axis : layouts.axes) src_strides.push_back(strides_of(layouts.src, "source")[axis]);
  const bool is_plain = make_converting(layouts.src, layouts.dst, layouts.axes, conversion).changes_nothing();
  for_each_index(layouts.dst.shape, [&](const PerAxis& index) {
    Conversion numbers = conversion;
    for (int k = 0; k < 2; ++k) {
      if (!arrays[k]) continue;
      const int bytes = bytes_of(arithmetic);
      const std::byte* value =
          arrays[k]->expected() + (coefficients[k]->axis ? index[*coefficients[k]->axis] * bytes : 0);
      (k == 0 ? numbers.scale : numbers.shift) = {
          reference_decode(part_of(arithmetic), value),
          is_complex(arithmetic) ? reference_decode(part_of(arithmetic), value + bytes / 2) : 0};
    }
    const std::byte* element = src.expected() + offset_of(index, src_strides);
    std::byte* result = dst.expected() + offset_of(index, dst_strides);
    is_plain ? void(std::memcpy(result, element, layouts.src.element_bytes))
             : reference_convert(numbers, arrays[1].has_value(), element, result);
  });

  return report_on(
      text(name_of(conversion.from), " to ", name_of(conversion.to), ", scale along ",
           conversion.scale.axis.value_or(-1), ", shift along ", conversion.shift.axis.value_or(-1), ", ",
           layouts.text()),
      [&] { run_conversion(test, conversion, way, from, to); },
      [&] { return dst.difference("the destination") + src.difference("the source"); });
}

namespace {

void fill_for_quantizing(const QuantizeCase& test, std::byte* zero) {
  Random random(test.seed);
  const PerAxis strides = strides_of(test.layout, "source");
  const std::size_t rank = strides.size();
  for_each_index(test.layout.shape, [&](const PerAxis& index) {
    const int64_t row = index[rank - 2];
    const int64_t col = index[rank - 1];
    double value = std::ldexp(static_cast<double>(random.between(-999, 999)), static_cast<int>(row % 7 - col % 5 - 8));
    if (test.seed % 2 == 1) {
      if (row / 128 == 1 && col / 128 == 0) value = 0;
      if (row == 9 || col == 11) value *= 1e-30;
      if (row == 20 && col == 130) value = 3e38;
    }
    if (test.seed % 4 == 3 && row == col + 1 && row % 129 == 3) value = row == 3 ? -INFINITY : NAN;
    reference_encode(test.quantization.from, value, zero + offset_of(index, strides));
  });
}

// Quantises one layout along its rows, given its three axes' shape and strides. Returns the largest magnitude.
float reference_quantize(const Quantization& options, const PerAxis& shape, const PerAxis& strides,
                         const std::byte* src, std::byte* data, std::byte* scales) {
  const bool whole = options.block == ScaleBlock::whole_tensor;
  const int64_t height = options.block == ScaleBlock::row_128 ? 1 : 128;
  const PerAxis blocks{shape[0], ceil_div(shape[1], height), ceil_div(shape[2], 128)};
  const auto larger = [](float a, float b) { return std::isnan(a) || a > b ? a : b; };
  float overall = 0;
  for_each_index(blocks, [&](const PerAxis& block) {
    const auto for_each_element = [&](const auto& visit) {
      for (int64_t row = block[1] * height; row < std::min(shape[1], (block[1] + 1) * height); ++row) {
        for (int64_t col = block[2] * 128; col < std::min(shape[2], (block[2] + 1) * 128); ++col) {
          const std::byte* element = src + block[0] * strides[0] + row * strides[1] + col * strides[2];
          visit(static_cast<float>(reference_decode(options.from, element)),
                data + (block[0] * shape[1] + row) * shape[2] + col);
        }
      }
    };
    float largest = 0;
    for_each_element([&](float value, std::byte*) { largest = larger(largest, std::abs(value)); });
    overall = larger(overall, largest);
    auto multiplier = static_cast<float>((options.to == e4m3 ? 448.0 : 57344.0) / larger(largest, 1e-12F));
    if (options.power_of_two) multiplier = std::exp2(std::logb(multiplier));
    if (whole) multiplier = static_cast<float>(options.scale.real);
    for_each_element([&](float value, std::byte* code) { reference_encode(options.to, value * multiplier, code); });
    const PerAxis order{blocks[1] * blocks[2], height == 1 ? 1 : blocks[2], height == 1 ? blocks[1] : 1};
    if (!whole) reference_encode(f32, 1 / multiplier, scales + 4 * offset_of(block, order));
  });
  if (whole) reference_encode(f32, 1 / static_cast<float>(options.scale.real), scales);
  return overall;
}

}  // namespace

std::string check_quantization(const QuantizeCase& test, Way way) {
  const bool on_device = way >= Way::gpu;
  Quantization options = test.quantization;
  const bool whole = options.block == ScaleBlock::whole_tensor;
  const int64_t height = options.block == ScaleBlock::row_128 ? 1 : 128;
  const std::size_t rank = test.layout.shape.size();
  const PerAxis strides = strides_of(test.layout, "source");
  std::deque<Array> arrays;
  const auto add = [&](int64_t count, int bytes) -> Array& {
    return arrays.emplace_back(Layout{{count}, {}, bytes}, test.misalignment * bytes, arrays.size());
  };
  Array& src = arrays.emplace_back(test.layout, test.misalignment * test.layout.element_bytes, 0);
  fill_for_quantizing(test, src.expected());
  const std::byte* from = src.hand_over(on_device);
  Array& amax = add(1, 4);
  Array& scale = add(1, 4);
  reference_encode(f32, options.scale.real, scale.expected());
  const std::byte* scale_value = scale.hand_over(on_device);
  if (options.scale.values) options.scale.values = scale_value;
  Quantized results{.amax = reinterpret_cast<float*>(amax.hand_over(on_device))};
  if (!whole) results.amax = nullptr;
  for (const std::size_t turned : {0, 1}) {
    if (!(turned == 0 ? test.plain : test.transposed)) continue;
    const std::size_t down = rank - 2 + turned;
    const std::size_t across = rank - 1 - turned;
    const PerAxis shape{rank == 3 ? test.layout.shape[0] : 1, test.layout.shape[down], test.layout.shape[across]};
    Array& data = add(shape[0] * shape[1] * shape[2], 1);
    Array& scales = add(whole ? 1 : shape[0] * ceil_div(shape[1], height) * ceil_div(shape[2], 128), 4);
    (turned == 0 ? results.data : results.data_t) = data.hand_over(on_device);
    (turned == 0 ? results.scales : results.scales_t) = reinterpret_cast<float*>(scales.hand_over(on_device));
    const float largest = reference_quantize(options, shape, {strides[0], strides[down], strides[across]},
                                             src.expected(), data.expected(), scales.expected());
    if (whole) reference_encode(f32, largest, amax.expected());
  }
  return report_on(
      text(name_of(options.from), " ", shape_text(test.layout.shape), " with strides ", list_text(strides), ", block ",
           static_cast<int>(options.block), ", seed ", test.seed),
      [&] {
        if (way == Way::gpu_tiles)
          return cuda::quantize_tiles(make_quantizing(from, test.layout, results, options), nullptr, 2);
        quantize(on_device ? Target(Cuda{}) : Target(Cpu{}), from, test.layout, results, options);
      },
      [&] {
        std::string report;
        for (std::size_t k = 0; k < arrays.size(); ++k) report += arrays[k].difference(text("array ", k).c_str());
        return report;
      });
}

}  // namespace cornerturn::test
