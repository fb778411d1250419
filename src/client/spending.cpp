// The client's calls that build spends.
#include "store/stored_wallet_view.hpp"

#include "client/client_impl.hpp"
#include "crypto/random.hpp"
#include "spend/builder.hpp"

namespace petal {
namespace {

/// Holds the write lock throughout, so that two builds never take the same change address.
template <typename Build>
Result<Spend> with_view(const store::WalletDirectory& directory, const Network& network, Build build) {
    return store::guarded([&] {
        store::Store store = directory.open(store::Access::write);
        store::StoredWalletView view(store, network, net::Driver::now().wall);
        Result<Spend> spend = build(view);
        if (spend) store.commit();
        return spend;
    });
}

}  // namespace

Result<Spend> Client::build_spend(const SpendRequest& request) {
    return with_view(impl_->directory, network(), [&](spend::WalletView& view) {
        return spend::build(view, network(), crypto::random_u64, request);
    });
}

Result<Spend> Client::bump(const Txid& txid, FeeRate fee_rate, bool allow_high_fee) {
    return with_view(impl_->directory, network(), [&](spend::WalletView& view) {
        return spend::bump(view, network(), crypto::random_u64, txid, fee_rate, allow_high_fee);
    });
}

}  // namespace petal
