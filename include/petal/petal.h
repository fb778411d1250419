/* Petal for C, and for bindings to other languages. It is the client of client.hpp, whose contracts hold
 * here.
 *
 * Errors. A function that can fail returns a petal_code. On failure it sets its `out` to NULL, and
 * petal_last_error() tells why. No exception leaves the library, and none may leave a callback.
 *
 * Arguments. Strings are UTF-8 and end in a null. They are copied, and never kept. NULL gives
 * PETAL_INVALID_ARGUMENT wherever a comment does not allow it, and functions that return nothing ignore it.
 * Amounts are satoshis, times are Unix seconds, and hashes are hex in display order.
 *
 * Ownership. A handle is ended by its own `_destroy`. Every other `out` is a result: read-only, independent
 * of the client, and released, with all that it points to, by one petal_free(). The library allocates every
 * struct, and a later version may add fields at the end of one.
 *
 * Threads. Any thread may call any function of a client at any time, and so may its event callback; only
 * petal_client_destroy() must not overlap another thread's call. An options or request handle may be read by
 * many threads, or changed by one. A callback's `user_data` is given to its `destroy`, if that is not NULL,
 * exactly once: on any thread, when the callback is no longer needed, and also if the call that set it fails.
 */
#ifndef PETAL_PETAL_H
#define PETAL_PETAL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Basics ---- */

typedef int32_t petal_code;
enum {
    PETAL_OK = 0,
    PETAL_INVALID_ARGUMENT = 1,
    PETAL_MALFORMED = 2,
    PETAL_INVALID_PROOF = 3,
    PETAL_AMBIGUOUS_PROOF = 4,
    PETAL_INVALID_HEADER = 5,
    PETAL_WRONG_NETWORK = 6,
    PETAL_NOT_FOUND = 7,
    PETAL_ALREADY_EXISTS = 8,
    PETAL_BUSY = 9,
    PETAL_STORAGE = 10,
    PETAL_DAMAGED = 11,
    PETAL_NEWER_FORMAT = 12,
    PETAL_NETWORK = 13,
    PETAL_TIMED_OUT = 14,
    PETAL_UNSUPPORTED = 15,
    PETAL_INSUFFICIENT_FUNDS = 16,
    PETAL_FEE_TOO_HIGH = 17, /* The fee looks like a mistake. The caller may allow it. */
    PETAL_DATA_LIMIT = 18,   /* Going on would use more data than is allowed. What was scanned is kept. */
    PETAL_OUT_OF_MEMORY = 100,
    PETAL_INTERNAL = 101 /* Such as a thread that the system would not start. */
};

/* In place of a height, a time, a fee, a limit, a rate or a precision that is unset. */
enum { PETAL_NONE = -1 };

typedef void (*petal_destroy_fn)(void* user_data);

/* Static. */
const char* petal_version(void);
bool petal_encryption_available(void);
/* The message of this thread's last failure, for people. Never NULL, and valid until its next failure. */
const char* petal_last_error(void);
void petal_free(const void* result);

/* ---- Results. A list is a count and an array of that many pointers. ---- */

enum { PETAL_MODE_BLOOM = 0, PETAL_MODE_COMPACT = 1, PETAL_MODE_BLOCKS = 2 };

typedef struct petal_status {
    const char* network;
    int32_t header_height;
    const char* header_hash;
    int32_t scanned_height;
    bool cross_checked;
    bool complete;
    const char* waiting_for; /* Empty if nothing. */
    int32_t mode;
    uint32_t filter_bytes;
    uint32_t filter_hash_functions;
    uint32_t filter_scripts;
    double filter_rate;
    int64_t last_synced;     /* When a sync last found the wallet complete, or PETAL_NONE. */
    uint64_t bytes_received; /* By the sync that is running, or else by the last one. */
    uint64_t bytes_sent;
} petal_status;

typedef struct petal_balance {
    int64_t confirmed;
    int64_t spendable;
    int64_t pending;
    int64_t immature;
    bool complete;       /* If false, the figures may be too high or too low. */
    int64_t with_tokens; /* The part of `confirmed` in coins that carry tokens, which is not spendable. */
} petal_balance;

enum { PETAL_TX_CONFIRMED = 0, PETAL_TX_PENDING = 1, PETAL_TX_CONFLICTED = 2, PETAL_TX_EXPIRED = 3 };

typedef struct petal_history_entry {
    const char* txid;
    int32_t state;
    int32_t height; /* Or PETAL_NONE. */
    int64_t time;
    int32_t confirmations;
    int64_t amount;
    int64_t fee;       /* Or PETAL_NONE. */
    int64_t last_seen; /* When a peer last offered it. PETAL_NONE if none has, or if it is confirmed. */
} petal_history_entry;

typedef struct petal_history_page {
    size_t count;
    const petal_history_entry* const* entries; /* Newest first. */
    const char* next;                          /* The next page's cursor; NULL if this is the last. */
} petal_history_page;

enum { PETAL_NFT_IMMUTABLE = 0, PETAL_NFT_MUTABLE = 1, PETAL_NFT_MINTING = 2 };

typedef struct petal_token {
    const char* category;
    int64_t amount;             /* Of fungible tokens; 0 if there are none. */
    int32_t nft_capability;     /* PETAL_NONE if there is no NFT. */
    const char* nft_commitment; /* Hex; NULL if there is no NFT. */
} petal_token;

typedef struct petal_coin {
    const char* txid;
    uint32_t index;
    int64_t value;
    int32_t height;
    const char* script;  /* Hex. */
    const char* address; /* NULL if the script has none. */
    bool mature;
    bool locked;
    const petal_token* token; /* NULL for a plain coin. Petal never spends any other. */
} petal_coin;

typedef struct petal_coins {
    size_t count;
    const petal_coin* const* coins;
} petal_coins;

typedef struct petal_address {
    const char* address;
    uint32_t index;
} petal_address;

typedef struct petal_strings {
    size_t count;
    const char* const* items;
} petal_strings;

typedef struct petal_spend {
    const char* psbt; /* Unsigned, in base64. */
    int64_t fee;
    uint32_t virtual_size;
    int64_t change;
    const petal_strings* warnings;
} petal_spend;

typedef struct petal_signed_psbt {
    const char* psbt;
    bool complete;
    const char* missing; /* Empty if complete. */
} petal_signed_psbt;

enum {
    PETAL_BROADCAST_QUEUED = 0,
    PETAL_BROADCAST_DELIVERED = 1,
    PETAL_BROADCAST_SEEN = 2,
    PETAL_BROADCAST_CONFIRMED = 3,
    PETAL_BROADCAST_CONFLICTED = 4
};

typedef struct petal_broadcast {
    const char* txid;
    int32_t state;
    const char* note;
} petal_broadcast;

typedef struct petal_broadcasts {
    size_t count;
    const petal_broadcast* const* broadcasts;
} petal_broadcasts;

typedef struct petal_privacy_change {
    bool changed;
    const petal_strings* warnings;
    const petal_strings* notes;
} petal_privacy_change;

typedef struct petal_exposed_script {
    const char* script;  /* Hex. */
    const char* address; /* NULL if the script has none. */
    const petal_strings* causes;
} petal_exposed_script;

/* What one peer has been told that depends on the wallet. */
typedef struct petal_disclosure {
    const char* peer;        /* HOST:PORT, or empty for peers that are not on record. */
    bool named;              /* The app chose it. Any other peer is a stranger. */
    double filter_rate;      /* The lowest of the Bloom filters that it was sent, or PETAL_NONE. */
    uint64_t matched_blocks; /* That it was asked for because their compact filters matched. */
    int64_t last_told;       /* Or PETAL_NONE, if that is not on record. */
} petal_disclosure;

typedef struct petal_privacy_report {
    const char* preset;
    double setting_rate;
    double rate;
    double wire_rate;
    double lowest_rate_sent; /* Or PETAL_NONE. */
    uint64_t measured_blocks;
    double bytes_a_day; /* Or PETAL_NONE. */
    uint64_t own_scripts;
    uint64_t own_coins;
    uint64_t decoy_scripts;
    uint64_t decoy_coins;
    double script_precision; /* Or PETAL_NONE. */
    double coin_precision;   /* Or PETAL_NONE. */
    size_t exposed_count;
    const petal_exposed_script* const* exposed;
    const petal_strings* advice;
    size_t disclosure_count;
    const petal_disclosure* const* disclosures; /* The most recent first. */
} petal_privacy_report;

/* ---- Events ---- */

typedef struct petal_progress {
    int32_t header_height;
    int32_t first;
    int32_t reached;
    int32_t last;
    uint32_t pass;
    uint32_t peers;
    const char* waiting_for;
    uint64_t bytes_received;
    uint64_t bytes_sent;
    uint64_t relayed_transactions; /* Unconfirmed ones that were fetched, whoever's they were. */
} petal_progress;

typedef struct petal_reorg {
    int32_t fork_height;
    int32_t old_height;
    const char* old_hash;
    const petal_strings* undone; /* Txids. */
} petal_reorg;

/* Each names the fields that it sets; the others are zero or NULL. Ignore a type that you do not know. */
enum {
    PETAL_EVENT_PROGRESS = 0,       /* progress */
    PETAL_EVENT_PEER_CONNECTED = 1, /* peer, encrypted; text is the user agent */
    PETAL_EVENT_PEER_DROPPED = 2,   /* peer, misbehaved; text is the reason */
    PETAL_EVENT_TRANSACTION = 3,    /* entry */
    PETAL_EVENT_REORG = 4,          /* reorg */
    PETAL_EVENT_MODE_CHANGED = 5,   /* mode; text is the reason */
    PETAL_EVENT_WARNING = 6,        /* text */
    PETAL_EVENT_SYNCED = 7,         /* status */
    PETAL_EVENT_STOPPED = 8,        /* code; text unless that is PETAL_OK */
    PETAL_EVENT_BROADCAST = 9       /* broadcast */
};

typedef struct petal_event {
    int32_t type;
    const char* text;
    const char* peer;
    bool encrypted;
    bool misbehaved;
    int32_t mode;
    petal_code code;
    const petal_progress* progress;
    const petal_history_entry* entry;
    const petal_reorg* reorg;
    const petal_status* status;
    const petal_broadcast* broadcast;
} petal_event;

/* The event lives until the callback returns, and is not to be freed. */
typedef void (*petal_event_fn)(void* user_data, const petal_event* event);

enum { PETAL_LOG_DEBUG = 0, PETAL_LOG_INFO = 1, PETAL_LOG_WARNING = 2, PETAL_LOG_ERROR = 3 };

/* It must be quick and thread-safe, and must not call the client. */
typedef void (*petal_log_fn)(void* user_data, int32_t level, const char* line);

/* ---- What to watch, and how to make a wallet ---- */

typedef struct petal_watch petal_watch;

petal_code petal_watch_create(petal_watch** out);
void petal_watch_destroy(petal_watch* watch);
/* A descriptor, an extended key, an address, lines of those, or the JSON of `listdescriptors`. */
petal_code petal_watch_add(petal_watch* watch, const char* item);
/* For a bare xpub: "pkh", "sh-wpkh", "wpkh" or "tr". */
petal_code petal_watch_set_type(petal_watch* watch, const char* type);
/* A height, or a date as YYYY-MM-DD. */
petal_code petal_watch_set_birthday(petal_watch* watch, const char* birthday);

typedef struct petal_wallet_options petal_wallet_options;

/* The network is a built-in one, such as "mainnet". The watch is copied. */
petal_code petal_wallet_options_create(const char* network, const petal_watch* watch,
                                       petal_wallet_options** out);
void petal_wallet_options_destroy(petal_wallet_options* options);
petal_code petal_wallet_options_set_gap_limit(petal_wallet_options* options, uint32_t gap_limit);
/* A preset such as "balanced", a rate such as "5e-5", or a budget such as "50MB". The default is "auto",
 * under which only a peer that the app names may be sent a Bloom filter. */
petal_code petal_wallet_options_set_privacy(petal_wallet_options* options, const char* setting);
/* HEIGHT:HEADERHEX:WORKHEX */
petal_code petal_wallet_options_set_checkpoint(petal_wallet_options* options, const char* checkpoint);

/* ---- How to sync. Wherever these options are taken, NULL means the defaults. ---- */

typedef struct petal_sync_options petal_sync_options;

enum { PETAL_ENCRYPTION_PREFER = 0, PETAL_ENCRYPTION_REQUIRE = 1, PETAL_ENCRYPTION_OFF = 2 };
/* When a sync looks for transactions that are in no block yet. FETCH also asks for the peers' mempools. */
enum { PETAL_UNCONFIRMED_WHILE_FOLLOWING = 0, PETAL_UNCONFIRMED_FETCH = 1, PETAL_UNCONFIRMED_OFF = 2 };

petal_code petal_sync_options_create(petal_sync_options** out);
void petal_sync_options_destroy(petal_sync_options* options);
/* Names a peer, as HOST or HOST:PORT. Once one is named, no others are looked for. */
petal_code petal_sync_options_add_peer(petal_sync_options* options, const char* peer);
/* A peer to try first, even on a private address. It is not named, and others are still looked for. */
petal_code petal_sync_options_add_stranger(petal_sync_options* options, const char* peer);
petal_code petal_sync_options_set_unconfirmed(petal_sync_options* options, int32_t unconfirmed);
/* Ends the run with PETAL_DATA_LIMIT before it has sent and received this much. Above 0, or PETAL_NONE. */
petal_code petal_sync_options_set_max_data(petal_sync_options* options, int64_t bytes);
petal_code petal_sync_options_set_follow(petal_sync_options* options, bool follow);
/* These two take PETAL_NONE. */
petal_code petal_sync_options_set_until(petal_sync_options* options, int32_t height);
petal_code petal_sync_options_set_timeout(petal_sync_options* options, int64_t milliseconds);
petal_code petal_sync_options_set_witnesses(petal_sync_options* options, uint32_t witnesses);
petal_code petal_sync_options_set_encryption(petal_sync_options* options, int32_t encryption);
/* A SOCKS5 proxy as IP:PORT, or NULL. */
petal_code petal_sync_options_set_proxy(petal_sync_options* options, const char* proxy);

typedef struct petal_job petal_job;

/* Lends a thread: it sees to it that petal_job_run() is called once with the job. */
typedef void (*petal_executor_fn)(void* user_data, petal_job* job);

/* NULL means a thread of the client's own. */
petal_code petal_sync_options_set_executor(petal_sync_options* options, petal_executor_fn executor,
                                           void* user_data, petal_destroy_fn destroy);
/* Returns when the run has ended, and frees the job. It may be called after the client is destroyed. */
void petal_job_run(petal_job* job);

/* ---- The client ---- */

typedef struct petal_client petal_client;

petal_code petal_client_create(const char* directory, const petal_wallet_options* options,
                               petal_client** out);
petal_code petal_client_open(const char* directory, petal_client** out);
/* Stops, and waits for the event callback to return unless that is the caller. */
void petal_client_destroy(petal_client* client);

petal_code petal_client_start(petal_client* client, const petal_sync_options* options);
petal_code petal_client_stop(petal_client* client);
petal_code petal_client_suspend(petal_client* client);
petal_code petal_client_resume(petal_client* client);
/* Starts, and returns when the run ends. Unless an event callback is set, `on_event`, which may be NULL, gets
 * the events on the calling thread. */
petal_code petal_client_sync(petal_client* client, const petal_sync_options* options, petal_event_fn on_event,
                             void* user_data);
/* If none comes in time, it succeeds and sets `out` to NULL. */
petal_code petal_client_next_event(petal_client* client, int64_t wait_milliseconds, const petal_event** out);
/* The callback takes every event, on a thread of the client's own. NULL ends that. */
petal_code petal_client_set_event_callback(petal_client* client, petal_event_fn callback, void* user_data,
                                           petal_destroy_fn destroy);
/* Unless `sensitive` is set, no line holds an address, a txid, a key or an amount. NULL ends the log. */
petal_code petal_client_set_log(petal_client* client, int32_t level, bool sensitive, petal_log_fn sink,
                                void* user_data, petal_destroy_fn destroy);

petal_code petal_client_watch(petal_client* client, const petal_watch* watch);
/* PETAL_NONE means from the birthday. */
petal_code petal_client_rescan(petal_client* client, int32_t from_height);
petal_code petal_client_set_privacy(petal_client* client, const char* setting,
                                    const petal_privacy_change** out);

petal_code petal_client_status(const petal_client* client, const petal_status** out);
petal_code petal_client_balance(const petal_client* client, const petal_balance** out);
/* The cursor is NULL, or the `next` of an earlier page. */
petal_code petal_client_history(const petal_client* client, size_t limit, const char* cursor,
                                const petal_history_page** out);
petal_code petal_client_coins(const petal_client* client, const petal_coins** out);
/* Both give hex. */
petal_code petal_client_transaction(const petal_client* client, const char* txid, const char** out);
petal_code petal_client_proof(const petal_client* client, const char* txid, const char** out);
petal_code petal_client_next_address(const petal_client* client, const petal_address** out);
petal_code petal_client_reserve_address(petal_client* client, const petal_address** out);
petal_code petal_client_privacy_report(const petal_client* client, const petal_privacy_report** out);

/* ---- Sending. Fee rates are satoshis per 1,000 virtual bytes. ---- */

typedef struct petal_spend_request petal_spend_request;

petal_code petal_spend_request_create(int64_t sat_per_kvb, petal_spend_request** out);
void petal_spend_request_destroy(petal_spend_request* request);
petal_code petal_spend_request_add_recipient(petal_spend_request* request, const char* address,
                                             int64_t amount);
/* This recipient gets all that is left after the others and the fee. */
petal_code petal_spend_request_add_sweep(petal_spend_request* request, const char* address);
/* Once one is added, no others are spent. */
petal_code petal_spend_request_add_coin(petal_spend_request* request, const char* txid, uint32_t index);
petal_code petal_spend_request_set_allow_high_fee(petal_spend_request* request, bool allow);

petal_code petal_client_build_spend(petal_client* client, const petal_spend_request* request,
                                    const petal_spend** out);
petal_code petal_client_bump(petal_client* client, const char* txid, int64_t sat_per_kvb, bool allow_high_fee,
                             const petal_spend** out);
/* `keys` holds private descriptors, one a line, or a master key. The caller wipes it; no copy outlives the
 * call. */
petal_code petal_sign_psbt(const char* psbt, const char* keys, const char* network,
                           const petal_signed_psbt** out);
/* Gives the hex of the transaction in a fully signed PSBT. */
petal_code petal_extract_transaction(const char* psbt, const char** out);

/* Both take a signed PSBT or a transaction's hex. The first blocks until a peer has read it; the second
 * leaves the sending to a sync. */
petal_code petal_client_broadcast(petal_client* client, const char* transaction,
                                  const petal_sync_options* options, const petal_broadcast** out);
petal_code petal_client_queue_broadcast(petal_client* client, const char* transaction,
                                        const petal_broadcast** out);
petal_code petal_client_abandon(petal_client* client, const char* txid);
petal_code petal_client_broadcasts(const petal_client* client, const petal_broadcasts** out);

#ifdef __cplusplus
}
#endif

#endif
