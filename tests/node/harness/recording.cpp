#include "node/harness/recording.hpp"

#include <algorithm>

namespace petal::test {

using Json = nlohmann::json;

Json recorded_answers(const std::vector<Frame>& replies) {
    Json answers;
    Json* block = nullptr;
    for (const Frame& reply : replies) {
        const std::string payload = to_hex(reply.payload);
        if (reply.command == "version") {
            answers["version"] = payload;
        } else if (reply.command == "headers") {
            answers["headers"].push_back(payload);
        } else if (reply.command == "merkleblock") {
            block = &answers["filtered_blocks"][reply.as<MerkleBlock>().header.hash().hex()];
            *block = {{"merkleblock", payload}, {"tx", Json::array()}};
        } else if (reply.command == "tx" && block != nullptr) {
            (*block)["tx"].push_back(payload);
        }
    }
    return answers;
}

RecordedNode::RecordedNode(Network network) : network_(std::move(network)), relay_(std::nullopt) {}

void RecordedNode::load(const Json& sync) {
    const auto frame = [](const char* command, const Json& payload) {
        return Frame{command, hex(payload.get<std::string>())};
    };
    relay_.set_rules({});
    const Json& answers = sync.at("node");
    version_ = frame("version", answers.at("version"));
    for (const Json& payload : answers.at("headers")) {
        const auto reply = frame("headers", payload).as<wire::Headers>();
        for (const BlockHeader& header : reply.headers) headers_[header.hash()] = header;
    }
    for (const auto& block : answers.at("filtered_blocks").items()) {
        std::vector<Frame>& frames = blocks_[must(BlockHash::from_hex(block.key()))];
        frames = {frame("merkleblock", block.value().at("merkleblock"))};
        for (const Json& tx : block.value().at("tx")) frames.push_back(frame("tx", tx));
    }
    tip_ = must(BlockHash::from_hex(sync.at("wallet").at("tip").get<std::string>()));
    if (sync.contains("send")) request_ = frame("getdata", sync["send"].at("getdata"));
    proofs_ = sync.at("proofs");
    relay_.set_rules({.on_request = [this](const Frame& request) {
        answer(request);
        return false;
    }});
}

void RecordedNode::answer(const Frame& request) {
    if (request.command == "version") {
        filter_.reset();
        relay_.send_to_client(version_);
        relay_.send_to_client({"verack", {}});
    } else if (request.command == "ping") {
        relay_.send_to_client({"pong", request.payload});
    } else if (request.command == "filterload") {
        filter_ = request.as<wire::FilterLoad>().filter;
    } else if (request.command == "filteradd") {
        filter_.value().insert(request.as<wire::FilterAdd>().element);
    } else if (request.command == "getheaders") {
        send_headers(request.as<wire::GetHeaders>());
    } else if (request.command == "getdata") {
        const auto wanted = request.as<wire::GetData>();
        for (const wire::InvItem& item : wanted.items) {
            if (item.type == wire::InvType::tx) {
                relay_.send_to_client(Frame::of(wire::NotFound{{item}}));
            } else {
                send_block({item.hash});
            }
        }
    } else if (request.command == "inv") {
        relay_.send_to_client(request_.value());
    }
}

void RecordedNode::send_headers(const wire::GetHeaders& request) {
    wire::Headers reply;
    for (BlockHash hash = tip_; headers_.contains(hash); hash = headers_.at(hash).previous) {
        if (std::count(request.locator.begin(), request.locator.end(), hash) > 0) break;
        reply.headers.push_back(headers_.at(hash));
    }
    std::reverse(reply.headers.begin(), reply.headers.end());
    relay_.send_to_client(Frame::of(reply));
}

void RecordedNode::send_block(const BlockHash& hash) {
    ASSERT_TRUE(blocks_.contains(hash)) << "block " << hash.hex() << " was not recorded";
    std::vector<Transaction> sent;
    for (const Frame& frame : blocks_.at(hash)) {
        if (frame.command == "tx") sent.push_back(frame.as<wire::Tx>().tx);
        relay_.send_to_client(frame);
    }
    const std::vector<std::uint32_t> matched = filter_.value().match_block(sent, network_.payments);
    for (std::uint32_t i = 0; i < sent.size(); ++i) {
        EXPECT_TRUE(std::binary_search(matched.begin(), matched.end(), i) ||
                    !proofs_.contains(sent[i].txid().hex()))
            << "the filter misses " << sent[i].txid().hex();
    }
}

}  // namespace petal::test
