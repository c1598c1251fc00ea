// The loops are the shared arithmetic itself, compiled for the baseline and on x86-64 once more for AVX2.
// Some are written by hand: no compiler finds F16C in float16's bit operations, they widen and narrow in several
// steps, and they take complex64 apart to multiply.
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
  if constexpr (type == e4m3) {
    // As float16, these are 256 times too small, and the NaN is a number.
    const __m128i halves = _mm_slli_epi16(_mm_cvtepi8_epi16(bits), 7) & _mm_set1_epi16(~0x4000);
    const __m128i nans = _mm_cmpeq_epi16(halves & _mm_set1_epi16(INT16_MAX), _mm_set1_epi16(INT8_MAX << 7));
    return _mm256_mul_ps(_mm256_cvtph_ps(halves | nans), _mm256_set1_ps(256));
  }
  if constexpr (type == bf16) return _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_cvtepu16_epi32(bits), 16));
  return _mm256_cvtepi32_ps(type == u8    ? _mm256_cvtepu8_epi32(bits)
                            : type == i8  ? _mm256_cvtepi8_epi32(bits)
                            : type == u16 ? _mm256_cvtepu16_epi32(bits)
                                          : _mm256_cvtepi16_epi32(bits));
}

// Returns how many it has read.
template <NumberType type>
CORNERTURN_AVX2 int64_t read_eights(const std::byte* src, float* values, int64_t count, float scale, float shift) {
  if constexpr (bytes_of(type) > 4) return 0;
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

using Ints [[gnu::vector_size(32)]] = int32_t;

// The codes of eight floats. An integer's may be out of range, since packing saturates.
template <NumberType type>
CORNERTURN_AVX2 inline __m256i codes_of(__m256 values) {
  if constexpr (is_integer(type)) {
    const __m256 numbers = _mm256_and_ps(values, _mm256_cmp_ps(values, values, _CMP_ORD_Q));
    return _mm256_cvtps_epi32(_mm256_min_ps(numbers, _mm256_set1_ps(1 << 16)));
  } else {
    using Format = SmallFloat<type>;
    constexpr int32_t limit = (Format::largest << Format::dropped_bits) + Format::rebias;
    constexpr int32_t least_normal = Format::rebias + (1 << 23);
    const auto bits = reinterpret_cast<Ints>(values);
    const Ints size = bits & INT32_MAX;
    const Ints bounded = size < limit ? size : limit;
    Ints code;
    if constexpr (type == bf16) {
      code = (bounded + INT16_MAX + (bounded >> 16 & 1)) >> 16;
    } else {
      // Next to the aligner, floats are as far apart as this type's numbers are next to the value.
      const Ints power = bounded & 0x7f800000;
      const Ints binade = power > least_normal ? power : least_normal;
      const Ints aligner = binade + (Format::dropped_bits << 23);
      const __m256 aligned = reinterpret_cast<__m256>(bounded) + reinterpret_cast<__m256>(aligner);
      code = reinterpret_cast<Ints>(aligned) - aligner + ((binade - least_normal) >> Format::dropped_bits);
    }
    const Ints sign = bits >> 31 & 1 << Format::sign_bit;
    return reinterpret_cast<__m256i>(size > 0x7f800000 ? Format::nan : code | sign);
  }
}

// The codes of sixteen floats in 16 bits each, with the two middle fours exchanged.
template <NumberType type>
CORNERTURN_AVX2 inline __m256i short_codes_of(const std::byte* values) {
  const __m256i first = codes_of<type>(load_eight<f32>(values));
  const __m256i second = codes_of<type>(load_eight<f32>(values + 32));
  return type == u16 || type == bf16 ? _mm256_packus_epi32(first, second) : _mm256_packs_epi32(first, second);
}

CORNERTURN_AVX2 inline __m128i halves_of(const std::byte* values) {
  return _mm256_cvtps_ph(with_one_nan(load_eight<f32>(values)), _MM_FROUND_TO_NEAREST_INT);
}

template <NumberType type>
CORNERTURN_AVX2 inline __m256i vector_of(const std::byte* values) {
  if constexpr (type == f16) {
    return _mm256_set_m128i(halves_of(values + 32), halves_of(values));
  } else if constexpr (bytes_of(type) == 2) {
    return _mm256_permute4x64_epi64(short_codes_of<type>(values), 0b11'01'10'00);
  } else {
    const __m256i first = short_codes_of<type>(values);
    const __m256i second = short_codes_of<type>(values + 64);
    const __m256i codes = type == i8 ? _mm256_packs_epi16(first, second) : _mm256_packus_epi16(first, second);
    return _mm256_permutevar8x32_epi32(codes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
  }
}

// Returns how many it has written.
template <NumberType type>
CORNERTURN_AVX2 int64_t write_vectors(const std::byte* values, std::byte* dst, int64_t count) {
  int64_t done = 0;
  if constexpr (bytes_of(type) <= 2) {
    constexpr int step = sizeof(__m256i) / bytes_of(type);
    for (; done + step <= count; done += step) {
      _mm256_storeu_si256(reinterpret_cast<__m256i*>(dst + done * bytes_of(type)),
                          vector_of<type>(values + done * sizeof(float)));
    }
  }
  return done;
}

template <class Value>
CORNERTURN_AVX2 void write_with_avx2(NumberType type, const std::byte* values, std::byte* dst, int64_t count) {
  if constexpr (is_complex_value<Value>) {
    // Through a pointer, so that these loops are not compiled again.
    number_loops<decltype(Value::real)>().write(type == c64 ? f32 : f64, values, dst, 2 * count);
  } else {
    if constexpr (std::is_same_v<Value, float>) {
      int64_t done = 0;
      with_type<float>(type, [&](auto tag) { done = write_vectors<tag>(values, dst, count); });
      values += done * sizeof(float), dst += done * bytes_of(type), count -= done;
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
