// Replies by the bytes of their queries. Both are opaque here: src/memo/recipe.ts says what to check, count and patch.
#define _GNU_SOURCE
#include "memo.h"

#include <string.h>
#include <time.h>

// The places that a key can have fill one line of the processor's cache.
enum { WAYS = 8 };
enum { USUAL_UNITS = 32 };

typedef struct {
  double expires_ms, zero_ms;
  uint32_t variant;
  uint32_t key_bytes : 10, reply_bytes : 11, step_count : 8;
  Step steps[]; // and then the key, and the reply
} Entry;

_Static_assert(MAX_QUERY_BYTES < 1 << 10 && MAX_REPLY_BYTES < 1 << 11 && MAX_STEPS < 1 << 8, "an entry counts them");

double now_ms(const Memo *memo) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1e3 + now.tv_nsec / 1e6 - memo->origin_ms;
}

static uint64_t mix(uint64_t word) {
  word *= 0x9e3779b97f4a7c15;
  return word ^ word >> 32;
}

uint32_t random_below(Memo *memo, uint32_t bound) {
  return (mix(mix(memo->random += 0xa0761d6478bd642f)) >> 32) * bound >> 32;
}

static bool has_key(Query query) { return query.length >= ID_BYTES + 8 && query.length <= MAX_QUERY_BYTES; }

static uint32_t hash_of(const Memo *memo, Query query) {
  uint64_t hash = mix(memo->seed ^ (uint64_t)query.variant << 32 ^ query.length), word;
  for (uint32_t at = ID_BYTES; at + 8 < query.length; at += 8) {
    memcpy(&word, query.bytes + at, 8);
    hash = mix(hash ^ word);
  }
  memcpy(&word, query.bytes + query.length - 8, 8);
  return mix(mix(hash ^ word));
}

static Place *ways_of(Memo *memo, uint32_t hash) { return &memo->places[hash % (PLACES / WAYS) * WAYS]; }
static Entry *entry_at(Memo *memo, uint32_t position) { return (Entry *)&memo->ring[position % RING_UNITS]; }
static uint8_t *key_of(Entry *entry) { return (uint8_t *)&entry->steps[entry->step_count]; }

static Place *find(Memo *memo, Query query, uint32_t hash) {
  for (Place *place = ways_of(memo, hash), *end = place + WAYS; place < end; place++) {
    if (place->hash != hash || place->position == 0 || memo->head - place->position > RING_UNITS) continue;
    for (int unit = 8; unit <= USUAL_UNITS; unit += 8) __builtin_prefetch(entry_at(memo, place->position + unit));
    Entry *entry = entry_at(memo, place->position);
    if (entry->variant != query.variant || entry->key_bytes != query.length - ID_BYTES) continue;
    if (memcmp(key_of(entry), query.bytes + ID_BYTES, entry->key_bytes) == 0) return place;
  }
  return NULL;
}

// A flood of names that come once must not push out those that come again.
static int note_sighting(Memo *memo, uint32_t hash) {
  uint16_t *last = &memo->sightings[hash % PLACES], mark = hash >> 16 | 1;
  if (*last == mark) return FAMILIAR;
  *last = mark;
  return STRANGER;
}

static void write_number(uint8_t *to, uint32_t number) {
  for (int at = 0; at < 4; at++) to[at] = number >> (24 - 8 * at);
}

static uint32_t seconds_left(double ms) {
  if (!(ms > 0 && ms < 1e12)) return 0;
  uint32_t whole = ms / 1000;
  return whole + (whole < ms / 1000);
}

static void count_time(double *counts, int width, double seconds) {
  const double *bounds = counts - width;
  int bucket = 0;
  while (bucket < width - 1 && seconds > bounds[bucket]) bucket++;
  counts[bucket]++;
  counts[width] += seconds > 0 ? seconds : 0;
}

static void shuffle(Memo *memo, uint8_t *items, int width, uint32_t stride, uint32_t count) {
  for (; count > 1; count--) {
    uint8_t *one = items + random_below(memo, count) * stride, *other = items + (count - 1) * stride;
    for (int at = 0; at < width; at++) {
      uint8_t held = one[at];
      one[at] = other[at];
      other[at] = held;
    }
  }
}

void anticipate(Memo *memo, Query query) {
  if (!has_key(query)) return;
  uint32_t hash = hash_of(memo, query);
  __builtin_prefetch(ways_of(memo, hash));
  __builtin_prefetch(&memo->sightings[hash % PLACES]);
}

int recall(Memo *memo, Query query, double received_ms, uint8_t *reply, int32_t *place) {
  if (!has_key(query)) return STRANGER;
  uint32_t hash = hash_of(memo, query);
  Place *found = find(memo, query, hash);
  if (!found) return note_sighting(memo, hash);

  Entry *entry = entry_at(memo, found->position);
  const Step *step = entry->steps, *end = step + entry->step_count;
  if (received_ms >= entry->expires_ms) return FAMILIAR;
  for (; step < end && step->kind == CHECK; step++) {
    if (memo->versions[step->at] != step->value) return FAMILIAR;
  }
  memcpy(reply, key_of(entry) + entry->key_bytes, entry->reply_bytes);
  memcpy(reply, query.bytes, ID_BYTES);
  for (; step < end; step++) {
    if (step->kind == COUNT) memo->tallies[step->at] += step->value;
    else if (step->kind == TIME) count_time(&memo->tallies[step->at], step->width, (now_ms(memo) - received_ms) / 1000);
    else if (step->kind == COPY) write_number(reply + step->at, memo->versions[step->value]);
    else if (step->kind == COUNT_DOWN) write_number(reply + step->at, seconds_left(entry->zero_ms - received_ms));
    else shuffle(memo, reply + step->at, step->width, step->value & 0xffff, step->value >> 16);
  }
  *place = found - memo->places;
  return entry->reply_bytes;
}

// `recall` trusts a step that has passed this.
static bool is_in_bounds(const Step *step, bool follows_checks, int64_t reply_bytes) {
  int64_t at = step->at, stride = step->value & 0xffff, count = step->value >> 16;
  switch (step->kind) {
  case CHECK: return follows_checks && at < VERSIONS;
  case COUNT: return at < TALLIES;
  case TIME: return at >= step->width && at + step->width < TALLIES;
  case COPY: return at + 4 <= reply_bytes && step->value >= 0 && step->value < VERSIONS;
  case COUNT_DOWN: return at + 4 <= reply_bytes;
  case SHUFFLE: return count > 0 && stride > 0 && at + (count - 1) * stride + step->width <= reply_bytes;
  default: return false;
  }
}

// Takes room at the head of the log, over the oldest entries.
static uint32_t append(Memo *memo, uint32_t bytes) {
  uint32_t units = (bytes + 7) / 8;
  if (memo->head == 0 || memo->head > UINT32_MAX - 2 * RING_UNITS) {
    if (memo->head > 0) memset(memo->places, 0, sizeof memo->places);
    memo->head = RING_UNITS;
  }
  uint32_t room = RING_UNITS - memo->head % RING_UNITS;
  if (room < units) memo->head += room;
  memo->head += units;
  return memo->head - units;
}

static Place *oldest_of(Place *ways) {
  Place *oldest = ways;
  for (int way = 1; way < WAYS; way++) {
    if (ways[way].position < oldest->position) oldest = &ways[way];
  }
  return oldest;
}

int remember(Memo *memo, Query query, const uint8_t *reply, uint32_t reply_bytes, const Recipe *recipe) {
  const Step *steps = recipe->steps;
  uint32_t step_count = recipe->step_count, key_bytes = query.length - ID_BYTES;
  if (!has_key(query) || reply_bytes < ID_BYTES || reply_bytes > MAX_REPLY_BYTES || step_count > MAX_STEPS) return -1;
  for (uint32_t at = 0; at < step_count; at++) {
    if (!is_in_bounds(&steps[at], at == 0 || steps[at - 1].kind == CHECK, reply_bytes)) return -1;
  }

  uint32_t hash = hash_of(memo, query);
  Place *place = find(memo, query, hash);
  if (!place) place = oldest_of(ways_of(memo, hash));
  uint32_t position = append(memo, sizeof(Entry) + step_count * sizeof(Step) + key_bytes + reply_bytes);
  *place = (Place){hash, position};
  Entry *entry = entry_at(memo, position);
  *entry = (Entry){recipe->expires_ms, recipe->zero_ms, query.variant, key_bytes, reply_bytes, step_count};
  memcpy(entry->steps, steps, step_count * sizeof(Step));
  memcpy(key_of(entry), query.bytes + ID_BYTES, key_bytes);
  memcpy(key_of(entry) + key_bytes, reply, reply_bytes);
  return place - memo->places;
}
