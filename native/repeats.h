#include "batch.h"
#include "memo.h"

enum { JOURNAL_RECORDS = 8 * BATCH, JOURNAL_BYTES = 2 * BATCH * (MAX_QUERY_BYTES + MAX_REPLY_BYTES) };

typedef struct {
  Envelope query; // its mark is the reply's place in the memo, and the reply follows its bytes
  int32_t reply_bytes;
  int32_t weight; // how many exchanges it stands for
  double received_ms, taken_ms;
} Repeat;

// The exchanges that JavaScript had no part in, until it reads them. src/net/journal.ts has the same layout.
typedef struct {
  int32_t count, used_bytes;
  int32_t is_kept;    // set while anybody reads it
  int32_t is_awaited; // set while JavaScript means to come back for it
  // It takes one exchange after each gap, drawn around `mean_gap`. JavaScript counts its own exchanges here too.
  int32_t mean_gap, gap, passed, unused;
  Repeat repeats[JOURNAL_RECORDS];
  uint8_t bytes[JOURNAL_BYTES];
} Journal;

// One for the tap, and one for the sampler. Either may be NULL.
enum { JOURNALS = 2 };

// Under a variant with this bit, the memo holds no replies but, by each client's address, the variant of its group.
// src/memo/memo.ts writes those entries.
enum { BY_GROUP = 1 << 30 };

bool has_room_for_batch(const Journal *journal);
// Moves the queries that the memo can answer out of the inbox, and their replies into the outbox.
void answer_repeats(Memo *memo, int variant, bool is_wildcard, Batch *inbox, Batch *outbox, Journal *journals[JOURNALS]);
