// A Destination that converts what it is given. Its addresses are virtual: see plan/converting_plan.hpp.
//
// The source's size and the arithmetic are template arguments. The types themselves are chosen at run time, by
// branches that all lanes take alike, once for each vector.
#pragma once

#include "cuda/numeric.hpp"
#include "cuda/packed.cuh"
#include "numeric/exact_arithmetic.hpp"

namespace cornerturn::cuda {

template <class Value>
struct DeviceCoefficient {
  Value number;
  Address values;  // at the origin; 0 for a number
  int step_bytes;  // 0 if it does not vary
};

// The parts of a conversion that every kernel needs.
template <class Value>
struct Formula {
  NumberType from;
  NumberType to;
  int to_bytes;
  bool conjugate;
  bool reads_destination;
  bool has_arrays;
  bool shifts;
  Value beta;
  DeviceCoefficient<Value> coefficients[numeric::coefficient_count];

  static Formula of(const numeric::Converting& problem) {
    const numeric::ExactArithmetic exact;
    const Conversion& conversion = problem.conversion;
    Formula made{conversion.from,
                 conversion.to,
                 problem.to_bytes(),
                 conversion.conjugate,
                 problem.reads_destination(),
                 conversion.scale.values || conversion.shift.values,
                 problem.shifts(),
                 numeric::value_of<Value>(conversion.beta),
                 {}};
    for (int k = 0; k < numeric::coefficient_count; ++k) {
      const int axis = problem.axis_of(k);
      made.coefficients[k] = {numeric::value_of<Value>(problem.coefficient(k), k == 1),
                              address_of(problem.first_value(k)),
                              axis < 0 ? 0 : problem.axes[axis].steps[k] * int{sizeof(Value)}};
    }
    return made;
  }
};

template <int k, class Value>
CORNERTURN_DEVICE Value applied(Value value, Value coefficient) {
  return k == 0 ? numeric::times(value, coefficient) : numeric::plus(value, coefficient);
}

// A `lean` one neither reads the destination nor finds coefficients by address, which saves branches and registers.
template <class Word, class Value, bool lean>
struct Converter {
  static constexpr int from_bytes = sizeof(Word);

  Formula<Value> formula;
  IndexRule rules[numeric::coefficient_count];
  uint64_t origin;  // the number of the destination's element there

  // The index of the coefficients that have one for a whole run.
  [[nodiscard]] CORNERTURN_DEVICE int row_of(Address address, int /*run*/) const {
    const auto varies_by_run = [&](int k) {
      return rules[k].way == IndexRule::by_run && formula.coefficients[k].step_bytes != 0;
    };
    if (!varies_by_run(0) && !varies_by_run(1)) return 0;
    const IndexRule& rule = rules[varies_by_run(0) ? 0 : 1];
    auto offset = static_cast<int64_t>(address / from_bytes - origin);
    return static_cast<int>(rule.stride.divide(rule.period.take_digit(offset)));
  }

  template <class Stored>
  CORNERTURN_DEVICE void store(Address address, int row, const Stored& stored) const {
    const uint64_t element = address / from_bytes;
    Value scale = formula.coefficients[0].number;
    Value shift = formula.coefficients[1].number;
    if (formula.has_arrays) {
      scale = steady<0>(row);
      shift = steady<1>(row);
    }
    Value values[sizeof(Stored) / from_bytes];
    unpack_as<from_bytes>(formula.from, numeric::same_bits<Packed<sizeof(Stored)>>(stored), values);
    CORNERTURN_UNROLL
    for (Value& value : values) value = numeric::conjugated(value, formula.conjugate);
    apply<0>(element, scale, values);
    if (formula.shifts) apply<1>(element, shift, values);
    // Arithmetic that is wider than the source and than float has come from the destination.
    if constexpr (sizeof(Value) > (from_bytes < 4 ? 4 : from_bytes)) {
      finish<sizeof(Value)>(element, values);
    } else if constexpr (numeric::is_complex_value<Value>) {
      if (formula.to_bytes == 8) return finish<8>(element, values);
      if constexpr (from_bytes == 16) finish<16>(element, values);
    } else {
      if (formula.to_bytes == 1) return finish<1>(element, values);
      if (formula.to_bytes == 2) return finish<2>(element, values);
      if constexpr (from_bytes == 8) {
        if (formula.to_bytes == 8) return finish<8>(element, values);
      }
      finish<4>(element, values);
    }
  }

 private:
  // The coefficient, unless it goes by address. Both are loaded first, so that their latencies overlap.
  template <int k>
  [[nodiscard]] CORNERTURN_DEVICE Value steady(int row) const {
    const DeviceCoefficient<Value>& coefficient = formula.coefficients[k];
    if (rules[k].way != IndexRule::by_run) return coefficient.number;
    return load_global<Value>(coefficient.values + int64_t{row} * coefficient.step_bytes);
  }

  template <int k, int count>
  CORNERTURN_DEVICE void apply(uint64_t element, Value steady, Value (&values)[count]) const {
    const DeviceCoefficient<Value>& coefficient = formula.coefficients[k];
    const IndexRule& rule = rules[k];
    if (!lean && rule.way == IndexRule::by_address) {
      auto offset = static_cast<int64_t>(element - origin);
      offset = rule.period.take_digit(offset);
      int until_wrap = within_vector(rule.period.value - offset);
      int until_step = 1;
      if (rule.stride.value > 1) until_step = within_vector(rule.stride.value - rule.stride.take_digit(offset));
      auto index = static_cast<int>(offset);
      const auto address = [&] { return coefficient.values + int64_t{index} * coefficient.step_bytes; };
      if (count > 1 && rule.stride.value == 1 && coefficient.step_bytes > 0 && until_wrap >= count &&
          address() % 16 == 0) {
        const auto adjacent = load_global<Packed<sizeof values>>(address());
        CORNERTURN_UNROLL
        for (int j = 0; j < count; ++j) values[j] = applied<k>(values[j], piece_of<Value>(adjacent, j));
        return;
      }
      if (count > 1 && (until_step < count || until_wrap < count)) {
        const int period = within_vector(rule.period.value);
        const int stride = within_vector(rule.stride.value);
        CORNERTURN_UNROLL
        for (Value& value : values) {
          value = applied<k>(value, load_global<Value>(address()));
          if (--until_step == 0) ++index, until_step = stride;
          if (--until_wrap == 0) index = 0, until_step = stride, until_wrap = period;
        }
        return;
      }
      steady = load_global<Value>(address());
    }
    CORNERTURN_UNROLL
    for (Value& value : values) value = applied<k>(value, steady);
  }

  // Counts beyond a vector's length are all alike.
  static CORNERTURN_DEVICE int within_vector(int64_t count) { return static_cast<int>(count < 16 ? count : 16); }

  template <int to_bytes, int count>
  CORNERTURN_DEVICE void finish(uint64_t element, Value (&values)[count]) const {
    constexpr int piece_count = count * to_bytes > 32 ? 32 / to_bytes : count;
    constexpr int piece_bytes = piece_count * to_bytes;
    CORNERTURN_UNROLL
    for (int first = 0; first < count; first += piece_count) {
      const Address address = (element + first) * to_bytes;
      Value piece[piece_count];
      if (!lean && formula.reads_destination) {
        unpack_as<to_bytes>(formula.to, load_global<Packed<piece_bytes>>(address), piece);
        CORNERTURN_UNROLL
        for (int k = 0; k < piece_count; ++k) {
          values[first + k] = numeric::plus(values[first + k], numeric::times(piece[k], formula.beta));
        }
      }
      CORNERTURN_UNROLL
      for (int k = 0; k < piece_count; ++k) piece[k] = values[first + k];
      const Packed<piece_bytes> packed = pack_as<to_bytes>(formula.to, piece);
      // From bytes to pairs of them, instructions are scarcer than requests.
      if constexpr (piece_bytes == 32 && to_bytes > 2) {
        store_sector(address, piece_of<Vector>(packed, 0), piece_of<Vector>(packed, 1));
      } else {
        store_global(address, packed);
      }
    }
  }
};

// Calls `use` with a Word of the source's size and a Value of the arithmetic, for the ten pairs that occur.
template <class Use>
void with_word_and_value(int from_bytes, NumberType arithmetic, const Use& use) {
  with_word(from_bytes, [&](auto word) {
    numeric::with_value(arithmetic, [&](auto value) {
      constexpr bool complex = numeric::is_complex_value<decltype(value)>;
      if constexpr (sizeof word <= sizeof value && (!complex || sizeof word >= 8)) use(word, value);
    });
  });
}

}  // namespace cornerturn::cuda
