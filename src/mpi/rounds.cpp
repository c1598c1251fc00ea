#include "mpi/rounds.hpp"

#include "mpi/schedule.hpp"

namespace cornerturn::mpi {

using blocks::Side;

Rounds::Rounds(const Setting& setting)
    : setting_(setting), messages_{{setting.group, 2 * setting.group.size}, {setting.group, 2 * setting.group.size}} {}

void Rounds::reserve_trays(int64_t tray_bytes) {
  const Group& group = setting_.group;
  const int64_t share_bytes = round_up(setting_.split.share_bytes(group.rank), parcel_alignment);
  tray_bytes_ = std::min(tray_bytes, share_bytes + group.size * parcel_alignment);
  setting_.group.buffer.reserve(setting_.message_place, trays * tray_bytes_);
}

void Rounds::run_rounds(int64_t count) {
  for_each_round(count, [&](int64_t round) { start(round); }, [&](int64_t round) { finish(round); });
}

// Calls visit(peer, its place in the tray, bytes) for each parcel that is not empty, and this rank's own last.
template <class Visit>
void Rounds::for_each_parcel(Side side, int64_t round, const Visit& visit) const {
  const Group& group = setting_.group;
  std::byte* place = group.buffer.data.get() + (round % 2 * 2 + (side == Side::dst ? 1 : 0)) * tray_bytes_;
  for (int step = 1; step <= group.size; ++step) {
    const int peer = (group.rank + (side == Side::src ? step : group.size - step)) % group.size;
    const int64_t bytes = parcel_bytes(side, peer, round);
    if (bytes > 0) visit(peer, place, bytes);
    place += round_up(bytes, parcel_alignment);
  }
}

void Rounds::start(int64_t round) {
  Messages& messages = messages_[round % 2];
  const int rank = setting_.group.rank;
  int slot = 0;
  std::byte* own_arrival = nullptr;
  for_each_parcel(Side::dst, round, [&](int peer, std::byte* place, int64_t bytes) {
    if (peer == rank) {
      own_arrival = place;
    } else {
      messages.receive(slot++, place, bytes, peer);
    }
  });
  for_each_parcel(Side::src, round, [&](int peer, std::byte* place, int64_t bytes) {
    pack(peer, round, peer == rank ? own_arrival : place);
    if (peer == rank) return;
    setting_.worker.finish();
    messages.send(slot++, place, bytes, peer);
  });
}

void Rounds::finish(int64_t round) {
  messages_[round % 2].wait_all();
  for_each_parcel(Side::dst, round,
                  [&](int peer, const std::byte* place, int64_t /*bytes*/) { store(peer, round, place); });
  setting_.worker.finish();
}

int64_t max_parcel_bytes(int64_t max_buffer_bytes, int peers) {
  const int64_t bytes = std::min(max_buffer_bytes / Rounds::trays / peers, Messages::max_bytes);
  return bytes / Rounds::parcel_alignment * Rounds::parcel_alignment;
}

}  // namespace cornerturn::mpi
