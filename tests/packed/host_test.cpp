// Packed values on the CPU, the formats that they come in, and what is refused.
#include <cornerturn/packed.h>

#include "packed/checks.hpp"
#include "support/refusal.hpp"

namespace cornerturn::test {
namespace {

using Bytes = std::vector<unsigned char>;

TEST(Packed, RandomCasesAsPlanned) {
  Random random(15);
  for (int k = 0; k < 1500; ++k) ASSERT_EQ(check_packed(random_packed(random, 20000), Cpu{}), "");
}

TEST(Packed, RandomCasesInSmallBoxes) {
  Random random(16);
  for (int k = 0; k < 1500; ++k) {
    const PackedCase test = random_packed(random, k % 20 == 0 ? 600000 : 10000);
    ASSERT_EQ(check_packed(test, Cpu{3}, random_packed_options(random)), "") << "case " << k;
  }
}

TEST(Packed, MatricesOfSeveralBoxesWithEachInstructionSet) {
  for (const cpu::Kernels* kernels : cpu::supported_kernels()) {
    engine::PackedOptions options{.whole_bytes = INT64_MAX};
    options.cpu_tuning.moves.kernels = kernels;
    options.cpu_tuning.src_piece_bytes = options.cpu_tuning.dst_piece_bytes = 64;
    for (const int bits : {1, 2, 4}) {
      PackedCase test =
          dense_packed({1024 / bits, 2048 / bits}, {1, 0}, bits, 1, bits == 1 ? BitOrder::big : BitOrder::little);
      test.src_misalignment = test.dst_misalignment = 16;
      EXPECT_EQ(check_packed(test, Cpu{}, options), "") << kernels->name;
      EXPECT_EQ(check_packed(dense_packed({601, 2080 / bits + 1}, {1, 0}, bits, 0), Cpu{}, options), "")
          << kernels->name;
    }
  }
}

TEST(Packed, EmptyArraysScalarsAndTheHighestRank) {
  EXPECT_EQ(check_packed(dense_packed({0, 5}, {1, 0}, 4, 4), Cpu{}), "");
  EXPECT_EQ(check_packed(dense_packed({}, {}, 2, 4), Cpu{}), "");
  EXPECT_EQ(check_packed(dense_packed({1, 1}, {1, 0}, 1, 0, BitOrder::big), Cpu{}), "");
  PerAxis shape;
  PerAxis axes;
  for (int k = 0; k < max_rank; ++k) shape.push_back(k % 7 == 0 ? 2 : 1), axes.push_back(max_rank - 1 - k);
  for (const int64_t padding : {0, 1}) EXPECT_EQ(check_packed(dense_packed(shape, axes, 4, padding), Cpu{}), "");
  permute_packed(Cpu{}, nullptr, {{3, 0}}, nullptr, {{0, 3}}, {1, 0}, 4);
}

TEST(Packed, OnnxRowsShareBytes) {
  const Bytes src{0x21, 0x43, 0x65, 0x87, 0xf9};
  Bytes dst(6, 0xee);
  permute_packed(Cpu{}, src.data(), {{3, 3}}, dst.data(), {{3, 3}}, {1, 0}, 4);
  EXPECT_EQ(dst, (Bytes{0x41, 0x27, 0x85, 0x63, 0x09, 0xee}));
}

TEST(Packed, CPadsTheResultLikeTheSource) {
  const Bytes src{0b1011'1111, 0b0110'0000};  // 2 x 3, as numpy.packbits orders them
  Bytes dst(4, 0xee);
  const int64_t shape[] = {2, 3};
  const cornerturn_packed_layout layout{2, shape, nullptr, 1};
  const auto call = [&](const cornerturn_packed_layout* from, int bits, int order) {
    return cornerturn_permute_packed(src.data(), from, dst.data(), nullptr, nullptr, bits, order, nullptr);
  };
  EXPECT_EQ(call(nullptr, 1, CORNERTURN_BIT_ORDER_BIG), CORNERTURN_ERROR_BAD_POINTER);
  EXPECT_EQ(call(&layout, 3, CORNERTURN_BIT_ORDER_BIG), CORNERTURN_ERROR_INVALID_ARGUMENT);
  EXPECT_EQ(call(&layout, 1, 2), CORNERTURN_ERROR_INVALID_ARGUMENT);
  EXPECT_EQ(dst, Bytes(4, 0xee));
  EXPECT_EQ(call(&layout, 1, CORNERTURN_BIT_ORDER_BIG), CORNERTURN_SUCCESS);
  EXPECT_EQ(dst, (Bytes{0b1000'0000, 0b0100'0000, 0b1100'0000, 0xee}));
}

TEST(Packed, RefusalsNameTheCauseAndWriteNothing) {
  Bytes memory(128, 0xee);
  const auto refused = [&](ErrorCode code, const char* words, const PackedLayout& to, int64_t distance = 64) {
    return refuses(code, words,
                   [&] { permute_packed(Cpu{}, memory.data(), {{3, 5}}, memory.data() + distance, to, {1, 0}, 4); });
  };
  constexpr ErrorCode invalid = ErrorCode::invalid_argument;
  EXPECT_TRUE(refused(invalid, "give the destination that shape", {{3, 5}}));
  EXPECT_TRUE(refused(invalid, "one stride for each axis", {{5, 3}, {1}}));
  EXPECT_TRUE(refused(invalid, "pad_to_bytes is -1", {{5, 3}, {}, -1}));
  EXPECT_TRUE(refused(invalid, "ends within a byte", {{5, 3}, {5, 1}}));
  EXPECT_TRUE(refused(invalid, "ends within a byte", {{5, 3}, {3, 1}, 1}));
  EXPECT_TRUE(refused(invalid, "a stride of 1", {{5, 3}, {1, 6}, 1}));
  EXPECT_TRUE(refused(ErrorCode::overlap, "overlaps itself", {{5, 3}, {2, 1}}));
  EXPECT_TRUE(refused(ErrorCode::overlap, "overlaps itself", {{5, 3}, {4, 1}, 4}));
  EXPECT_TRUE(refused(ErrorCode::overlap, "in place", {{5, 3}}, 0));
  EXPECT_TRUE(refused(ErrorCode::overlap, "7 bytes from the source", {{5, 3}}, 7));
  EXPECT_TRUE(refused(ErrorCode::overflow, "overflows", {{5, 3}, {}, INT64_MAX}));
  EXPECT_TRUE(refuses(ErrorCode::bad_pointer, "source pointer is null",
                      [&] { permute_packed(Cpu{}, nullptr, {{3}}, memory.data(), {{3}}, {0}, 4); }));
  EXPECT_TRUE(refuses(invalid, "whole bytes are permuted without it",
                      [&] { permute_packed(Cpu{}, nullptr, {{3}}, nullptr, {{3}}, {0}, 8); }));
  EXPECT_EQ(memory, Bytes(128, 0xee));
}

}  // namespace
}  // namespace cornerturn::test
