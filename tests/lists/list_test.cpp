#include <cornerturn/list.hpp>
#include <set>

#include "cpu/list.hpp"
#include "cuda/device.hpp"
#include "engine/list.hpp"
#include "kernels/device_hooks.hpp"
#include "lists/checks.hpp"
#include "support/refusal.hpp"

namespace cornerturn::test {
namespace {

enum class Way {
  cpu,
  cpu_shared,  // among threads, however small
  gpu,
  gpu_full_boxes,
  gpu_small_boxes,
  gpu_some_alone,
};

class Lists : public testing::TestWithParam<Way> {
 protected:
  void SetUp() override {
    if (on_device() && cuda::device_count() == 0) GTEST_SKIP() << "no GPU";
  }

  static bool on_device() { return GetParam() >= Way::gpu; }
  static int rounds(int usual) { return on_device() && !device_is_emulated() ? 3 * usual : usual; }

  static std::string check(const ListCase& test) {
    return check_list(test, on_device(), [](lists::List& list) {
      ListTuning tuning{.least_members = 2};
      if (GetParam() == Way::gpu_full_boxes) tuning = {.least_members = 1, .least_boxes = 0, .least_bulk_bytes = 100};
      if (GetParam() == Way::gpu_small_boxes) tuning = {.least_members = 1, .box_bytes = 512, .threads = 32};
      if (GetParam() == Way::gpu_some_alone) tuning.alone_bytes = 2000;
      if (GetParam() != Way::cpu_shared) return engine::call_many(on_device() ? Target(Cuda{}) : Cpu{}, list, tuning);
      cpu::Tuning eager = cpu::machine_tuning();
      eager.thread_start_bytes = 2048;
      cpu::run_list(list, 4, eager);
    });
  }

  Random random{static_cast<uint64_t>(GetParam())};
};

TEST_P(Lists, MoveRandomMembers) {
  for (int round = 0; round < rounds(12); ++round) {
    ASSERT_EQ(check(random_list(random, random.between(1, 6), round % 4 == 0 ? 40000 : 5000)), "");
  }
}

TEST_P(Lists, ConvertRandomMembers) {
  for (int round = 0; round < rounds(16); ++round) {
    ASSERT_EQ(check(random_converting_list(random, random.between(1, 4), round % 8 == 0 ? 6000 : 700)), "");
  }
}

TEST_P(Lists, TakeMoreMembersThanOneLaunchHolds) { EXPECT_EQ(check(random_list(random, 150, 100)), ""); }

TEST_P(Lists, TurnImagesBothWays) {
  for (const int64_t bytes : {1, 2, 4}) {
    ListCase to_planes;
    ListCase to_pixels;
    for (const int64_t channels : {3, 4}) {
      const int64_t height = random.between(30, 90) / bytes;
      to_planes.members.push_back(dense_case({height, 79, channels}, {2, 0, 1}, bytes, channels % 2 * bytes));
      to_pixels.members.push_back(dense_case({channels, height, 79}, {1, 2, 0}, bytes, channels % 2 * bytes));
    }
    EXPECT_EQ(check(to_planes), "");
    EXPECT_EQ(check(to_pixels), "");
  }
}

TEST_P(Lists, TakeMembersWithMoreAxesThanTheKernel) {
  PerAxis reversed;
  for (int k = max_member_axes; k-- > 0;) reversed.push_back(k);
  PerAxis shape = std::vector<int>(max_member_axes, 2);
  ListCase test{{dense_case(shape, reversed, 1)}};
  shape[3] = shape[5] = shape[9] = 1;
  test.members.push_back(dense_case(shape, reversed, 3));
  EXPECT_EQ(check(test), "");
}

std::string way_name(const testing::TestParamInfo<Way>& info) {
  constexpr const char* names[] = {"Cpu", "CpuShared", "Gpu", "GpuFullBoxes", "GpuSmallBoxes", "GpuSomeAlone"};
  return names[static_cast<int>(info.param)];
}

std::vector<Way> ways() {
  std::vector<Way> all{Way::gpu, Way::gpu_full_boxes, Way::gpu_small_boxes, Way::gpu_some_alone};
  if (!device_is_emulated()) all.insert(all.end(), {Way::cpu, Way::cpu_shared});
  return all;
}

INSTANTIATE_TEST_SUITE_P(Each, Lists, testing::ValuesIn(ways()), way_name);

// Three 4x6 matrices of floats, and room for their transposes.
class ListChecks : public testing::Test {
 protected:
  ListChecks() {
    for (int k = 0; k < 3; ++k) members.push_back({&src[24 * k], {{4, 6}, {}, 4}, &dst[24 * k], {{6, 4}, {}, 4}});
  }

  testing::AssertionResult refused(ErrorCode code, const std::string& words,
                                   const std::optional<Conversion>& conversion = std::nullopt) {
    testing::AssertionResult result = refuses(code, words, [&] {
      conversion ? convert_many(Cpu{}, members.data(), members.size(), {1, 0}, *conversion)
                 : permute_many(Cpu{}, members.data(), members.size(), {1, 0});
    });
    return dst == std::vector<float>(72) ? result : testing::AssertionFailure() << "something was written";
  }

  std::vector<float> src = std::vector<float>(72, 1);
  std::vector<float> dst = std::vector<float>(72);
  std::vector<ListMember> members;
};

TEST_F(ListChecks, NameTheBadMember) {
  members[0] = {nullptr, {{0, 6}, {}, 4}, nullptr, {{6, 0}, {}, 4}};  // Empty members count too.
  const ListMember good = members[2];
  members[2].dst_layout.shape = {4, 6};
  EXPECT_TRUE(refused(ErrorCode::invalid_argument, "member 2: the destination's shape is 4x6"));
  (members[2] = good).src_layout.shape = {4, 3, 2};
  EXPECT_TRUE(refused(ErrorCode::invalid_argument, "member 2: axes (1, 0) do not match an array of rank 3"));
  (members[2] = good).src = nullptr;
  EXPECT_TRUE(refused(ErrorCode::bad_pointer, "member 2: the source pointer is null"));
  (members[2] = good).src = good.dst;
  EXPECT_TRUE(refused(ErrorCode::overlap, "member 2: its destination is its source"));
  members[2].src = &dst[71];
  EXPECT_TRUE(refused(ErrorCode::overlap, "member 2: its destination overlaps its source"));
  members[2].src = &dst[1];
  EXPECT_TRUE(refused(ErrorCode::overlap, "member 1: its destination overlaps the source of member 2"));
  (members[2] = good).dst = &dst[1];
  EXPECT_TRUE(refused(ErrorCode::overlap, "member 2: its destination overlaps the destination of member 1"));
  members[2] = good;
  EXPECT_TRUE(refused(ErrorCode::overlap, "member 1: its destination overlaps the scale's array",
                      Conversion{NumberType::f32, NumberType::f32, Coefficient::array(&dst[19], 0)}));
}

TEST_F(ListChecks, BlameNoMemberForWhatAllShare) {
  const auto message = [](const std::function<void()>& call) {
    try {
      call();
    } catch (const Error& error) {
      return std::string(error.what()).substr(0, 11);
    }
    return std::string();
  };
  EXPECT_EQ(message([&] { permute_many(Cpu{}, members.data(), 3, {1, 1}); }), "axes (1, 1)");
  EXPECT_EQ(message([&] { convert_many(Cpu{}, members.data(), 3, {1, 0}, {NumberType::c64, NumberType::f32}); }),
            "complex64 c");
  EXPECT_EQ(message([&] { permute_many(Cpu{}, nullptr, 3, {1, 0}); }), "the list ha");
  EXPECT_EQ(message([&] { permute_many(Cpu{}, nullptr, 0, {1, 0}); }), "");
}

// Small views of one buffer, of which each byte is looked up in a set.
TEST_F(ListChecks, RefuseJustTheListsThatOverlap) {
  Random random(1);
  std::vector<std::byte> buffer(1 << 14);
  int refusals = 0;
  constexpr int rounds = 300;
  for (int round = 0; round < rounds; ++round) {
    const int64_t pitch = random.between(300, 1500);
    const int64_t bytes = random.between(1, 2);
    std::multiset<const std::byte*> written;
    std::set<const std::byte*> read;
    const auto draw = [&](const PerAxis& shape, auto& touched) {
      const Layout layout{
          shape, {pitch * random.one_of({1, 1, 1, 2, -1}), bytes * random.one_of({1, 1, 3, -1})}, bytes};
      std::byte* const zero = &buffer[4000 + random.between(0, 2 * pitch)];
      for (int64_t k = 0; k < shape[0] * shape[1] * bytes; ++k) {
        touched.insert(zero + k % bytes + k / bytes % shape[1] * layout.strides_bytes[1] +
                       k / bytes / shape[1] * layout.strides_bytes[0]);
      }
      return std::pair(zero, layout);
    };
    lists::List list({1, 0}, std::nullopt, 0);
    bool is_refused = false;
    try {
      for (int64_t count = random.between(2, 10); count > 0; --count) {
        const int64_t rows = random.between(1, 3);
        const auto [from, from_layout] = draw({rows, 3}, read);
        const auto [to, to_layout] = draw({3, rows}, written);
        list.add(from, from_layout, to, to_layout);
      }
      lists::check_overlaps(list);
    } catch (const Error&) {
      is_refused = true;
    }
    const auto is_shared = [&](const std::byte* byte) { return written.count(byte) + read.count(byte) > 1; };
    ASSERT_EQ(is_refused, std::ranges::any_of(written, is_shared)) << "round " << round;
    refusals += is_refused ? 1 : 0;
  }
  EXPECT_GT(std::min(refusals, rounds - refusals), rounds / 5);
}

// Comparing every pair of these would pass the limit on comparisons, and be refused.
TEST_F(ListChecks, TellTheTilesOfAMosaicApart) {
  constexpr int64_t across = 4000;
  constexpr int64_t pitch = 2 * across;
  constexpr int64_t plane = 4 * pitch;
  std::vector<std::byte> mosaic(3 * plane);
  lists::List list({2, 0, 1}, std::nullopt, 0);
  const auto add = [&](int64_t at) {
    list.add(src.data(), {{2, 2, 3}, {}, 1}, &mosaic[at], {{3, 2, 2}, {plane, pitch, 1}, 1});
  };
  for (int64_t k = 0; k < 2 * across; ++k) add(k % 2 * 2 * pitch + k / 2 * 2);
  lists::check_overlaps(list);
  add(pitch + 1001);
  EXPECT_TRUE(
      refuses(ErrorCode::overlap, "member 8000: its destination overlaps", [&] { lists::check_overlaps(list); }));
}

}  // namespace
}  // namespace cornerturn::test
