# Part of .ci/full's faults: the engine's protocol and plans, which test/sim must catch, and its
# short path, which the user's own checks must.
# shellcheck shell=bash

simulated() { bin/sim 1 300 2 16 && bin/sim 1 60 17 128; }
under_thread_sanitizer() {
    make -s bin/sim_threads && TSAN_OPTIONS=halt_on_error=1 setarch -R bin/sim_threads --threads 1 12 2 20
}
by_make_check() {
    AVXPLUS_TEST_FULL='' AVXPLUS_TEST_ONLY='^2 ranks$' make -s check TESTS=coll/collectives.test || { cat coll/collectives.log; false; }
}

plant_in_the_protocol() {
    local core=ompi/avxplus/core
    plant "a slot reused too early" $core/shm/channel.h "channel->claimed >= done + channel->ring_slots" \
        "channel->claimed > done + channel->ring_slots" simulated
    plant "a post announced before its data" $core/run/flat.h "    avxplus_range_t kept = {count, count};" \
        "    avxplus_range_t kept = {count, count}; avxplus_post(slot, f->header, payload, f->position);" simulated
    plant "a flag that releases nothing" $core/ports.h "value, memory_order_release" "value, memory_order_relaxed" under_thread_sanitizer
    plant "calls in flight taken for done" $core/shm/channel.h "if (!heard->runs_ahead" "if (heard" simulated
    plant "a loan that ends too early" $core/shm/channel.c "&& loan->position < done; free" "&& loan->position <= done; free" simulated
    plant "a mailbox freed before its peers close" $core/shm/channel.c "== (uint32_t) channel->members" "> 0" simulated
    plant "a piece read before it is ready" $core/run/sliced.c "(long) (ready / 2)" "(long) (ready / 2 + (ready == 2))" simulated
    plant "a ring that overtakes its readers" $core/run/sliced.c "way->ended) > old" "way->ended) >= old" simulated
    plant "a call that ends while peers read its buffers" $core/run/sliced.c "&way->handover->read) < run->pieces" \
        "&way->handover->read) < 0" simulated
    plant "a clock that passes an unfinished call" $core/run/task.c "channel->own && !task->older" "channel->own" simulated
    plant "ranks that cut a vector differently" $core/shm/channel.h "other->room < own->room ? other->room : own->room" "own->room" simulated
    plant "counts that nobody compares" $core/shm/channel.h "a->count == b->count && " "" simulated
    plant "a link that one rank cannot make" $core/shm/link.c "(!outcomes || outcomes[i])" "(!outcomes || outcomes[0])" simulated
    plant "a deterministic order that follows the topology" $core/choose.c ".fixed = call->deterministic ||" ".fixed =" simulated
    plant "messages that overtake, with one label" $core/run/task.h "++task->serials[rank][receives]" "1" simulated
    plant "a result that replaces unread input" $core/run/sliced.c "run->values[0].made > piece" "true" simulated
    plant "an uncut scan that spoils its arrival" $core/run/uncut.c "needs_copy = avxplus_scans(task->job.kind) &&" "needs_copy = false &&" simulated
    plant "senders that nothing holds back" $core/run/whole.c "UNRECEIPTED_BYTES = 1 << 20" "UNRECEIPTED_BYTES = 1 << 30" bin/sim_network 2 2
}

plant_in_the_plans() {
    local plans=ompi/avxplus/core/plans
    plant "groups: parts joined in reverse" $plans/groups.c "avxplus_add_source(b, level.owners[i], 1)" \
        "avxplus_add_source(b, level.owners[level.count - 1 - i], 1)" simulated
    plant "doubling: the larger half's last player is forgotten" $plans/doubling.c "taker < other.first + other.count" \
        "taker < other.first + other.count - (other.count > own.count)" simulated
    plant "tree: a half sends to a leader that is not the root" $plans/tree.c "avxplus_give_held(b, leader_of(b, team)," \
        "avxplus_give_held(b, b->player == team.first ? leader_of(b, team) : team.first," simulated
    plant "direct: a slice is taken for the next player's" $plans/direct.c "(avxplus_team_t){after(b, i), 1}" \
        "(avxplus_team_t){after(b, b->players - i), 1}" simulated
    plant "grid: a row's players are joined out of order" $plans/grid.c "(avxplus_team_t){mate(b, row, i), 1}" \
        "(avxplus_team_t){mate(b, row, row.count - i), 1}" simulated
    plant "hypercube: a rank's own value goes first" $plans/hypercube.c "i == before ? own : first + i - (i > before)" \
        "i == 0 ? own : first + i - 1" simulated
    plant "transpose: one player is left out of the order" $plans/transpose.c \
        "qsort(b->held, (size_t) b->held_count," "qsort(b->held, (size_t) b->held_count - 1," simulated
    plant "stack: the second node's scan forgets the first" $plans/stack.c "earlier == AVXPLUS_NONE || own" "b->player < 2 || own" simulated
}

# Only a blocking call that has been answered before gets there.
plant_in_the_short_path() {
    local fault=(ompi/avxplus/host/entry.c "call->rbuf, count, NULL};" "call->rbuf, count - (count > 1), NULL};")
    plant "a short path that drops an element, by make check" "${fault[@]}" by_make_check
    plant "the same, by avxplus check" "${fault[@]}" in_job 2 stage/bin/avxplus check
}
