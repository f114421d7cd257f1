// Answers a batch's repeated queries from the memo. Entering JavaScript would cost a fifth more at a cluster's usual load.
#define _GNU_SOURCE
#include "repeats.h"

#include <string.h>

bool has_room_for_batch(const Journal *journal) {
  return journal->count + BATCH <= JOURNAL_RECORDS &&
         journal->used_bytes + BATCH * (MAX_QUERY_BYTES + MAX_REPLY_BYTES) <= JOURNAL_BYTES;
}

static bool is_kept(const Journal *journal) { return journal && journal->is_kept; }

static void note(Memo *memo, Journal *journal, Repeat repeat, const uint8_t *query, const uint8_t *reply) {
  repeat.query.offset = journal->used_bytes;
  repeat.weight = journal->passed;
  repeat.taken_ms = now_ms(memo) - repeat.received_ms;
  uint8_t *end = mempcpy(journal->bytes + journal->used_bytes, query, repeat.query.length);
  end = mempcpy(end, reply, repeat.reply_bytes);
  journal->used_bytes = end - journal->bytes;
  journal->repeats[journal->count++] = repeat;
  journal->passed = 0;
  int leeway = journal->mean_gap / 2;
  journal->gap = journal->mean_gap - leeway + random_below(memo, 2 * leeway + 1);
}

static Query query_at(const Batch *inbox, int at, int variant) {
  const Envelope *envelope = &inbox->queue->envelopes[at];
  return (Query){variant, inbox->bytes + envelope->offset, envelope->length};
}

static int recall_in_group(Memo *memo, Query query, const Address *client, double now, uint8_t *reply, int32_t *place) {
  uint8_t key[ID_BYTES + sizeof client->ip] = {0};
  memcpy(key + ID_BYTES, client->ip, client->ip_bytes);
  int length = recall(memo, (Query){query.variant, key, sizeof key}, now, reply, place);
  if (length <= 0) return length;
  memcpy(&query.variant, reply + ID_BYTES, sizeof query.variant);
  query.variant = ntohl(query.variant);
  return recall(memo, query, now, reply, place);
}

void answer_repeats(Memo *memo, int variant, bool is_wildcard, Batch *inbox, Batch *outbox, Journal *journals[JOURNALS]) {
  Queue *queries = inbox->queue, *replies = outbox->queue;
  // Neither should be so. JavaScript can still answer them all.
  if (replies->count > 0) return;
  for (int each = 0; each < JOURNALS; each++) {
    if (is_kept(journals[each]) && !has_room_for_batch(journals[each])) return;
  }
  for (int at = 1; at < queries->count; at++) anticipate(memo, query_at(inbox, at, variant));
  double received_ms = now_ms(memo);
  int left = 0;
  for (int at = 0; at < queries->count; at++) {
    Envelope asked = queries->envelopes[at];
    Query query = query_at(inbox, at, variant);
    uint8_t *reply = outbox->bytes + replies->used_bytes;
    int length = variant & BY_GROUP ? recall_in_group(memo, query, &asked.peer, received_ms, reply, &asked.mark)
                                    : recall(memo, query, received_ms, reply, &asked.mark);
    if (length <= 0) {
      asked.mark = length;
      queries->envelopes[left++] = asked;
      continue;
    }
    for (int each = 0; each < JOURNALS; each++) {
      Journal *journal = journals[each];
      if (!is_kept(journal) || ++journal->passed < journal->gap) continue;
      note(memo, journal, (Repeat){asked, length, .received_ms = received_ms}, query.bytes, reply);
    }
    Envelope *answer = &replies->envelopes[replies->count++];
    *answer = asked;
    answer->offset = replies->used_bytes;
    answer->length = length;
    if (!is_wildcard) answer->local.ip_bytes = 0;
    replies->used_bytes += length;
  }
  queries->count = left;
}
