// The loops are the shared arithmetic itself, compiled for the baseline and on x86-64 once more for AVX2.
// Some are written by hand: no compiler finds F16C in float16's bit operations, they widen integers in several steps,
// and they take complex64 apart to multiply.
#include "cpu/numeric/number_loops.hpp"

#include <algorithm>

#include "numeric/formats.hpp"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace cornerturn::cpu {
namespace {

using namespace numeric;

template <class Value>
Value with_one_nan(Value value) {
  if constexpr (is_complex_value<Value>) {
    return {with_one_nan(value.real), with_one_nan(value.imag)};
  } else {
    return same_bits<Value>(encode<sizeof(Value) == 4 ? f32 : f64>(value));
  }
}

template <class Value>
void read_numbers(NumberType type, const std::byte* src, Value* values, int64_t count, Value scale, Value shift,
                  bool conjugate) {
  with_type<Value>(type, [=](auto tag) {
    for (int64_t k = 0; k < count; ++k) {
      Bits<tag> bits;
      std::memcpy(&bits, src + k * sizeof bits, sizeof bits);
      values[k] = with_one_nan(plus(times(conjugated(decode<tag, Value>(bits), conjugate), scale), shift));
    }
  });
}

template <class Value>
void apply_arrays(Value* values, const Value* scales, const Value* shifts, int64_t count) {
  for (int64_t k = 0; scales != nullptr && k < count; ++k) values[k] = times(values[k], scales[k]);
  for (int64_t k = 0; shifts != nullptr && k < count; ++k) values[k] = plus(values[k], shifts[k]);
}

template <class Value>
void write_numbers(NumberType type, const std::byte* values, std::byte* dst, int64_t count) {
  if constexpr (is_complex_value<Value>) {
    write_numbers<decltype(Value::real)>(type == c64 ? f32 : f64, values, dst, 2 * count);
  } else {
    with_type<Value>(type, [=](auto tag) {
      for (int64_t k = 0; k < count; ++k) {
        Value value;
        std::memcpy(&value, values + k * sizeof value, sizeof value);
        const auto bits = encode<tag>(value);
        std::memcpy(dst + k * sizeof bits, &bits, sizeof bits);
      }
    });
  }
}

int32_t find_magnitudes(const float* values, int32_t* largest, int64_t count) {
  int32_t overall = 0;
  for (int64_t k = 0; k < count; ++k) {
    overall = std::max(overall, magnitude(values[k]));
    largest[k] = std::max(largest[k], magnitude(values[k]));
  }
  return overall;
}

#ifdef __x86_64__
#define CORNERTURN_AVX2 [[gnu::target("avx2,f16c"), gnu::flatten]]

// Every processor with AVX2 has F16C.
bool has_avx2() {
  __builtin_cpu_init();
  return __builtin_cpu_supports("avx2");
}

CORNERTURN_AVX2 inline __m256 with_one_nan(__m256 values) {
  const __m256 nan = _mm256_castsi256_ps(_mm256_set1_epi32(INT32_MAX));
  return _mm256_blendv_ps(values, nan, _mm256_cmp_ps(values, values, _CMP_UNORD_Q));
}

CORNERTURN_AVX2 inline __m256 repeated(Complex<float> value) {
  return _mm256_castsi256_ps(_mm256_set1_epi64x(same_bits<int64_t>(value)));
}

template <NumberType type>
CORNERTURN_AVX2 inline __m256 load_eight(const std::byte* src) {
  if constexpr (type == f32) return _mm256_loadu_ps(reinterpret_cast<const float*>(src));
  const auto* const at = reinterpret_cast<const __m128i*>(src);
  const __m128i bits = bytes_of(type) == 1 ? _mm_loadl_epi64(at) : _mm_loadu_si128(at);
  if constexpr (type == f16) return _mm256_cvtph_ps(bits);
  if constexpr (type == e5m2) return _mm256_cvtph_ps(_mm_unpacklo_epi8(_mm_setzero_si128(), bits));
  if constexpr (type == bf16) return _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_cvtepu16_epi32(bits), 16));
  return _mm256_cvtepi32_ps(type == u8    ? _mm256_cvtepu8_epi32(bits)
                            : type == i8  ? _mm256_cvtepi8_epi32(bits)
                            : type == u16 ? _mm256_cvtepu16_epi32(bits)
                                          : _mm256_cvtepi16_epi32(bits));
}

// Returns how many it has read.
template <NumberType type>
CORNERTURN_AVX2 int64_t read_eights(const std::byte* src, float* values, int64_t count, float scale, float shift) {
  if constexpr (type == e4m3 || bytes_of(type) > 4) return 0;
#pragma GCC unroll 4
  for (int64_t k = 0; k + 8 <= count; k += 8) {
    const __m256 scaled = _mm256_mul_ps(load_eight<type>(src + k * bytes_of(type)), _mm256_set1_ps(scale));
    _mm256_storeu_ps(values + k, with_one_nan(_mm256_add_ps(scaled, _mm256_set1_ps(shift))));
  }
  return count & -8;
}

template <class Value>
CORNERTURN_AVX2 void read_with_avx2(NumberType type, const std::byte* src, Value* values, int64_t count, Value scale,
                                    Value shift, bool conjugate) {
  if constexpr (std::is_same_v<Value, float>) {
    int64_t done = 0;
    with_type<float>(type, [&](auto tag) { done = read_eights<tag>(src, values, count, scale, shift); });
    src += done * bytes_of(type), values += done, count -= done;
  } else if constexpr (std::is_same_v<Value, Complex<float>>) {
    const __m256 signs = repeated({1, conjugate ? -1.0F : 1.0F});
    const bool turns = magnitude(scale.imag) != 0;
    for (; count >= 4; count -= 4, src += 32, values += 4) {
      const __m256 parts = _mm256_mul_ps(_mm256_loadu_ps(reinterpret_cast<const float*>(src)), signs);
      __m256 scaled = _mm256_mul_ps(parts, _mm256_set1_ps(scale.real));
      if (turns)
        scaled = _mm256_addsub_ps(scaled, _mm256_mul_ps(_mm256_permute_ps(parts, 0xb1), _mm256_set1_ps(scale.imag)));
      _mm256_storeu_ps(&values->real, with_one_nan(_mm256_add_ps(scaled, repeated(shift))));
    }
  }
  read_numbers(type, src, values, count, scale, shift, conjugate);
}

template <class Value>
CORNERTURN_AVX2 void apply_with_avx2(Value* values, const Value* scales, const Value* shifts, int64_t count) {
  apply_arrays(values, scales, shifts, count);
}

CORNERTURN_AVX2 inline __m128i halves_of(const std::byte* values) {
  return _mm256_cvtps_ph(with_one_nan(load_eight<f32>(values)), _MM_FROUND_TO_NEAREST_INT);
}

template <class Value>
CORNERTURN_AVX2 void write_with_avx2(NumberType type, const std::byte* values, std::byte* dst, int64_t count) {
  if constexpr (is_complex_value<Value>) {
    // Through a pointer, so that these loops are not compiled again.
    number_loops<decltype(Value::real)>().write(type == c64 ? f32 : f64, values, dst, 2 * count);
  } else {
    if constexpr (std::is_same_v<Value, float>) {
      for (; type == f16 && count >= 16; count -= 16, dst += 32, values += 64) {
        _mm256_storeu_si256(reinterpret_cast<__m256i*>(dst),
                            _mm256_set_m128i(halves_of(values + 32), halves_of(values)));
      }
    }
    write_numbers<Value>(type, values, dst, count);
  }
}

CORNERTURN_AVX2 int32_t find_with_avx2(const float* values, int32_t* largest, int64_t count) {
  return find_magnitudes(values, largest, count);
}
#endif

}  // namespace

template <class Value>
[[gnu::noinline]] NumberLoops<Value> number_loops([[maybe_unused]] bool baseline) {
#ifdef __x86_64__
  if (!baseline && has_avx2()) return {read_with_avx2<Value>, apply_with_avx2<Value>, write_with_avx2<Value>};
#endif
  return {read_numbers<Value>, apply_arrays<Value>, write_numbers<Value>};
}

template NumberLoops<float> number_loops(bool);
template NumberLoops<double> number_loops(bool);
template NumberLoops<Complex<float>> number_loops(bool);
template NumberLoops<Complex<double>> number_loops(bool);

int32_t take_magnitudes(const float* values, int32_t* largest, int64_t count) {
#ifdef __x86_64__
  if (has_avx2()) return find_with_avx2(values, largest, count);
#endif
  return find_magnitudes(values, largest, count);
}

}  // namespace cornerturn::cpu
