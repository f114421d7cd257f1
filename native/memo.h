#include <stdbool.h>
#include <stdint.h>

// src/memo/ has the same numbers.
enum {
  // A query starts with bytes that are no part of its key, and that its reply starts with too.
  ID_BYTES = 2,
  MAX_QUERY_BYTES = 512,
  MAX_REPLY_BYTES = 1232,
  MAX_STEPS = 128,
  VERSIONS = 1 << 16,
  TALLIES = 1 << 16,
  PLACES = 1 << 16,
  // In units of eight bytes. Room for some 45,000 usual replies: Pods ask 37,000 questions of 8,200 Services.
  RING_UNITS = 3 << 19,
};

// Numbers go into a reply as four bytes, the highest first.
typedef enum {
  CHECK,      // The reply holds only while versions[at] is `value`. These come first.
  COUNT,      // Adds `value` to tallies[at].
  TIME,       // Counts the seconds taken in one of `width` tallies from `at` on. Bounds precede them; the sum follows.
  COPY,       // Writes versions[value] at `at`.
  COUNT_DOWN, // Writes the whole seconds until `zero_ms` at `at`.
  SHUFFLE,    // Permutes `value >> 16` items of `width` bytes, which start at `at` and lie `value & 0xffff` apart.
} StepKind;

typedef struct {
  uint8_t kind, width;
  uint16_t at;
  int32_t value;
} Step;

// What to do for each repeat of a query.
typedef struct {
  double expires_ms, zero_ms;
  int32_t step_count, unused;
  Step steps[MAX_STEPS];
} Recipe;

typedef struct {
  // Stands for all outside the query's bytes that its reply may depend on.
  uint32_t variant;
  const uint8_t *bytes;
  uint32_t length;
} Query;

typedef struct {
  uint32_t hash;
  uint32_t position; // in an endless log, of which the ring holds the last part; 0 for none
} Place;

// All zeros but for the first five fields is an empty table. Only the part in use takes memory.
typedef struct {
  const int32_t *versions;
  double *tallies;
  double origin_ms;
  uint64_t seed, random;
  uint32_t head;
  _Alignas(64) Place places[PLACES];
  uint16_t sightings[PLACES];
  uint64_t ring[RING_UNITS];
} Memo;

enum { STRANGER = 0, FAMILIAR = -1 };

double now_ms(const Memo *memo);
uint32_t random_below(Memo *memo, uint32_t bound);
// Starts to load what `recall` will read, so that a batch waits for memory once.
void anticipate(Memo *memo, Query query);
// Writes up to MAX_REPLY_BYTES, sets `place` and returns the length. Or says whether the query was here before.
int recall(Memo *memo, Query query, double received_ms, uint8_t *reply, int32_t *place);
// Returns the reply's place, or -1 if anything is too long or a step is out of bounds.
int remember(Memo *memo, Query query, const uint8_t *reply, uint32_t reply_bytes, const Recipe *recipe);
