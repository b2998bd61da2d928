# Part of .ci/full's faults: the engine's protocol, which test/sim must catch.
# shellcheck shell=bash

simulated() { bin/sim 1 300 2 16 && bin/sim 1 60 17 128; }
under_thread_sanitizer() {
    make -s bin/sim_threads && setarch -R bin/sim_threads --threads 1 12 2 20
}

plant_in_the_protocol() {
    local core=ompi/avxplus/core
    plant "a slot reused too early" $core/channel.h "channel->claimed >= done + AVXPLUS_RING_SLOTS" \
        "channel->claimed > done + AVXPLUS_RING_SLOTS" simulated
    plant "a post announced before its data" $core/flat.h "    avxplus_range_t kept = {count, count};" \
        "    avxplus_range_t kept = {count, count}; avxplus_post(slot, f->header, payload, f->position);" simulated
    plant "a flag that releases nothing" $core/ports.h "value, memory_order_release" "value, memory_order_relaxed" under_thread_sanitizer
    plant "calls in flight taken for done" $core/channel.h "if (!heard->runs_ahead" "if (heard" simulated
    plant "a loan that ends too early" $core/channel.c "loan && loan->position < done &&" "loan && loan->position <= done &&" simulated
    plant "a mailbox freed before its peers close" $core/channel.c "== (uint32_t) channel->members" "> 0" simulated
    plant "a piece read before it is ready" $core/sliced.c "time_after(task, piece, inbound->stage)" \
        "time_after(task, piece - 1, inbound->stage)" simulated
    plant "a ring that overtakes its readers" $core/sliced.c "piece >= RING_PIECES" "piece > RING_PIECES" simulated
    plant "a call that ends while peers read its buffers" $core/sliced.c "i % run->ring_pieces, true)" "i % run->ring_pieces, false)" simulated
    plant "long calls that share a clock" $core/task.c "AVXPLUS_QUEUING && task->older" "AVXPLUS_QUEUING && false" simulated
    plant "ranks that cut a vector differently" $core/task.c "task->choice.lanes && !task->posted" "task->choice.lanes" simulated
    plant "counts that nobody compares" $core/channel.h "a->count == b->count && " "" simulated
    plant "a link that one rank cannot make" $core/link.c "(!verdicts || verdicts[i])" "(!verdicts || verdicts[0])" simulated
    plant "a deterministic order that follows the topology" $core/choose.c "choice.fixed = call->deterministic ||" "choice.fixed =" simulated
}
