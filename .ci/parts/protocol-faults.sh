# Part of .ci/full's engine_faults: the protocol and plans, which test/sim must catch, and its
# short path, which the user's own checks must.
# shellcheck shell=bash

simulated() { bin/sim 1 300 2 16 && bin/sim 1 100 6 16 2 && bin/sim 1 60 24 40 3 && bin/sim 1 60 17 128; }
under_thread_sanitizer() {
    make -s bin/sim_threads && TSAN_OPTIONS=halt_on_error=1 setarch -R bin/sim_threads --threads 1 12 2 20
}
by_make_check() {
    AVXPLUS_TEST_FULL='' AVXPLUS_TEST_ONLY='^2 ranks$' make -s check TESTS=coll/collectives.test || { cat coll/collectives.log; false; }
}

# by_plan_check PATTERN: the first failure must be that of the plan check, with such a message.
by_plan_check() {
    local output
    output=$(simulated 2>&1) && return
    grep -m 1 FAILED <<<"$output" | grep "plan of .*$1"
    return 1
}

plant_in_the_protocol() {
    local core=ompi/avxplus/core
    plant "a slot reused too early" $core/shm/channel.h "channel->claimed >= done + channel->ring_slots" \
        "channel->claimed > done + channel->ring_slots" simulated
    plant "a post announced before its data" $core/run/flat.h "    if (unposted.first > 0) {" \
        "    avxplus_post(slot, flat->header, payload, flat->position); if (unposted.first > 0) {" simulated
    plant "a flag that releases nothing" $core/ports.h "value, memory_order_release" "value, memory_order_relaxed" under_thread_sanitizer
    plant "calls in flight taken for done" $core/shm/channel.h "if (!heard->runs_ahead" "if (heard" simulated
    plant "a loan that ends too early" $core/shm/channel.c "loans->first->position < done" "loans->first->position <= done" simulated
    plant "a mailbox freed before its peers close" $core/shm/channel.c "== (uint32_t) channel->members" "> 0" simulated
    plant "a piece read before it is ready" $core/run/sliced.c "(long) (ready / 2)" "(long) (ready / 2 + (ready == 2))" simulated
    plant "a ring that overtakes its readers" $core/run/sliced.c "&run->sends[i]) <= replaced" "&run->sends[i]) < replaced" simulated
    plant "a call that ends while peers read its buffers" $core/run/sliced.c "&way->handover->read) < run->chunks" \
        "&way->handover->read) < 0" simulated
    plant "a clock that passes an unfinished call" $core/run/task.c "channel->own && !task->older" "channel->own" simulated
    plant "ranks that cut a vector differently" $core/header.h "own->room = other->room;" "" simulated
    plant "counts that nobody compares" $core/header.h "a->count == b->count && " "" simulated
    plant "a link that one rank cannot make" $core/shm/link.c "(outcomes && !outcomes[i])" "(outcomes && !outcomes[0])" simulated
    plant "a deterministic order that follows the topology" $core/choose.c "return call->deterministic ||" "return" simulated
    plant "messages that overtake, with one label" $core/run/task.h "    (*count)++;" "    *count = 1;" simulated
    plant "a result that replaces unread input" $core/run/sliced.c "run->values[0].made > chunk" "true" simulated
    plant "an uncut scan that spoils its arrival" $core/run/uncut.c "needs_copy = avxplus_scans(task->args.kind) &&" "needs_copy = false &&" simulated
    plant "a call that waits for a later call's loan" $core/shm/channel.c "oldest && oldest->position < position" "oldest" simulated
    plant "senders that nothing holds back" $core/run/pace.c "UNACKED_BYTES = 1 << 20" "UNACKED_BYTES = 1 << 30" bin/sim_network 2 2
    plant "receives that fill the transport's queue" $core/receives.h "AVXPLUS_BLIND_RECEIVES = 8" "AVXPLUS_BLIND_RECEIVES = 200" bin/sim_crowds
    plant "receives that only wait for room" $core/receives.h "if (!may_probe ||" "if (true ||" bin/sim_crowds
    plant "receives without a bound" $core/receives.h "AVXPLUS_MOST_RECEIVES = 256" "AVXPLUS_MOST_RECEIVES = 257" bin/sim_crowds
    plant "peers without a bound" $core/choose_network.c "PEERS_ON_FEW_NODES = 32" "PEERS_ON_FEW_NODES = 96" bin/sim_bounds 40 40
    plant "a message that leaves before its last chunk" $core/run/sliced.c "made <= last_chunk_with(run, piece)" \
        "made <= piece * run->chunks_in_round" simulated
    plant "a reply for each message of a helper" $core/run/pace.c "if (!is_first_to_ask(task, i))" \
        "if (!is_first_to_ask(task, i) && !run->values[i].asks)" simulated
    plant "fragments of two messages that mix" $core/run/whole_edges.c "if (task->is_early && follows_unsent" "if (!task->is_early && follows_unsent" simulated
    plant "a scatter that drops other nodes' blocks too early" $core/run/whole.h "stage < task->plan->block_stage" \
        "stage < task->plan->block_stage - 1" simulated
}

plant_in_the_plans() {
    local plans=ompi/avxplus/core/plans
    plant "groups: parts joined in reverse" $plans/groups.c "avxplus_add_source(builder, results[part], 1)" \
        "avxplus_add_source(builder, results[count - 1 - part], 1)" simulated
    plant "groups: every other stripe joined in reverse" $plans/groups.c "avxplus_add_source(builder, results[part], 1)" \
        "avxplus_add_source(builder, results[builder->stripe % 2 ? count - 1 - part : part], 1)" by_plan_check "in another order"
    plant "doubling: the larger half's last participant is forgotten" $plans/doubling.c "receiver < other.first + other.count" \
        "receiver < other.first + other.count - (other.count > exchange->own_part.count)" by_plan_check "has no send"
    plant "doubling: a step takes too many parts" $plans/exchange.c "return 1 << ((avxplus_height(participants) + steps - 1) / steps);" \
        "return steps ? 8 : 2;" bin/sim_bounds 16 16
    plant "tree: a part sends to a leader that is not the root" $plans/tree.c "avxplus_carrier_rank(builder, leader, carrier)" \
        "avxplus_carrier_rank(builder, builder->participant == team.first ? leader : team.first, carrier)" simulated
    plant "helpers: a leader takes their parts in reverse" $plans/exchange.c "for (int i = 0; i < exchange->receive_count; i++) {
            if" "for (int i = exchange->receive_count - 1; i >= 0; i--) {
            if" simulated
    plant "helpers: one gets nothing to send" $plans/exchange.c "helper < AVXPLUS_MOST_CARRIERS" "helper < 2" by_plan_check "receive"
    plant "direct: a slice is received as another participant's" $plans/direct.c "avxplus_team_of_one(peer)" \
        "avxplus_team_of_one(avxplus_peer_after(builder, builder->participants - places))" simulated
    plant "direct: a total goes to a participant that wants none" $plans/direct.c "if (wants_all(builder, peer))" "if (true)" \
        by_plan_check "has no receive"
    plant "grid: a row's participants are joined out of order" $plans/grid.c "part_of(grid, part_with(grid, peer)).team, slices" \
        "part_of(grid, part_with(grid, grid.sides > 1 ? peer : peer_after(builder, grid, grid.team.count - places))).team, slices" simulated
    plant "grid: a Reduce's totals go to parts without the root" $plans/grid.c " && wants_totals(builder, grid, peer)" "" \
        by_plan_check "has no receive"
    plant "grid: blocks lie in the order of their participants" $plans/grid.c "return place_of(whole_grid(key, participants), participant);" \
        "return participant;" simulated
    plant "hypercube: a rank's own value goes first" $plans/hypercube.c "part == level->mine ? own : totals[part]" \
        "part == 0 ? own : totals[part - (part <= level->mine)]" simulated
    plant "hypercube: a bunch's first rank passes nothing on" $plans/hypercube.c "        pass_on(builder, level, totals);" \
        "        if (level->parts < 2) pass_on(builder, level, totals);" by_plan_check "has no send"
    plant "inorder: the left team is left out" $plans/inorder.c "return join(builder, before, left);" \
        "return before == AVXPLUS_NONE ? left : before;" simulated
    plant "inorder: a leaf sends nothing up" $plans/inorder.c "    if (is_needed(builder, place.team)) {" \
        "    if (is_needed(builder, place.team) && place.team.count > 1) {" by_plan_check "has no send"
    plant "transpose: one participant is left out of the order" $plans/transpose.c \
        "qsort(builder->held, held_count," "qsort(builder->held, held_count - 1," simulated
    plant "stack: the second node's scan forgets the first" $plans/stack.c "if (earlier == AVXPLUS_NONE)" "if (builder->participant < 2)" simulated
}

# Only a blocking call that has been answered before gets there.
plant_in_the_short_path() {
    local fault=(ompi/avxplus/host/entry.c "call->rbuf, count, NULL};" "call->rbuf, count - (count > 1), NULL};")
    plant "a short path that drops an element, by make check" "${fault[@]}" by_make_check
    plant "the same, by avxplus check" "${fault[@]}" in_job 2 stage/bin/avxplus check
}
