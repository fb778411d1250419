#include <inttypes.h>
#include <stdio.h>

#include <petal/petal.h>

static void show(void* user_data, const petal_event* event) {
    (void)user_data;
    if (event->type == PETAL_EVENT_PROGRESS)
        fprintf(stderr, "block %" PRId32 " of %" PRId32 "\n", event->progress->reached,
                event->progress->last);
    if (event->type == PETAL_EVENT_TRANSACTION)
        printf("%s %" PRId64 "\n", event->entry->txid, event->entry->amount);
}

static petal_code open_or_create(const char* directory, const petal_wallet_options* wallet,
                                 petal_client** out) {
    const petal_code code = petal_client_open(directory, out);
    return code == PETAL_NOT_FOUND ? petal_client_create(directory, wallet, out) : code;
}

int main(int argc, char** argv) {
    if (argc < 5) {
        fputs("usage: restore DIRECTORY NETWORK DESCRIPTOR BIRTHDAY [PEER...]\n", stderr);
        return 1;
    }
    petal_watch* watch = NULL;
    petal_wallet_options* wallet = NULL;
    petal_sync_options* sync = NULL;
    petal_client* client = NULL;
    const petal_balance* balance = NULL;

    /* PETAL_OK is zero, so each chain ends at its first failure. */
    bool failed = petal_watch_create(&watch) || petal_watch_add(watch, argv[3]) ||
                  petal_watch_set_birthday(watch, argv[4]) ||
                  petal_wallet_options_create(argv[2], watch, &wallet) || petal_sync_options_create(&sync);
    for (int i = 5; i < argc && !failed; ++i) failed = petal_sync_options_add_peer(sync, argv[i]);
    failed = failed || open_or_create(argv[1], wallet, &client) ||
             petal_client_sync(client, sync, show, NULL) || petal_client_balance(client, &balance);

    if (failed) {
        fprintf(stderr, "%s\n", petal_last_error());
    } else {
        printf("balance: %" PRId64 " satoshis\n", balance->confirmed);
    }
    petal_free(balance);
    petal_client_destroy(client);
    petal_sync_options_destroy(sync);
    petal_wallet_options_destroy(wallet);
    petal_watch_destroy(watch);
    return failed;
}
