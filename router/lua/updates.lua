-- The score commands. They reply with the fields of a `Reply` (see boards/outcomes.py).
-- `rich` holds the fields that only a RichScore has.
local bans = require("bans")
local batch = require("batch")
local entries = require("entries")
local erasures = require("erasures")
local facts = require("facts")
local groups = require("groups")
local history = require("history")
local leagues = require("leagues")
local memberships = require("memberships")
local operators = require("operators")
local offsets = require("offsets")
local rankings = require("rankings")
local scores = require("scores")
local sources = require("sources")
local standings = require("standings")
local teams = require("teams")
local update_ids = require("update_ids")
local call = redis.call

local updates = {}
local FIRST_REFUSAL, STALE = constants.FIRST_REFUSAL, constants.OUTCOME_STALE
local NONE = {}
local PLAIN = { segments = NONE, later_periods = NONE }
-- How long before a period's start an update may have been stamped, and still have raced with the seal.
local RACE_MICROS = 60 * 1000000
-- The entry that the update names, its other entries (the segments of that period first), and its earlier standing.
local main, others, previous = {}, NONE, false

local function reply(e, outcome, detail)
  local r, value = e.r, not e.hidden and e.value
  if detail == constants.DETAIL_SCORE or not value then return { outcome, value } end
  local offset = offsets.of(r, value .. e.player, e.band, e.slot)
  if r.is_league then
    local ties = detail == constants.DETAIL_TIES and standings.ties(r, scores.of_value(value)) or 0
    local in_group, ties_in_group, total = groups.narrow(r, value, offset, ties)
    return { outcome, value, total, in_group, ties_in_group }
  end
  if detail == constants.DETAIL_OFFSET then return { outcome, value, r.total, offset } end
  return { outcome, value, r.total, offset, standings.ties(r, scores.of_value(value)) }
end

local function find_others(c, rich)
  local found, first = {}, main.r
  local function add(r)
    found[#found + 1] = entries.find({}, r, c.player, c.hash)
  end
  if c.segment then add(rankings.sibling(first, string.match(c.segment, "%x*$"))) end
  for _, segment in ipairs(rich.segments) do add(rankings.sibling(first, segment)) end
  for _, period in ipairs(rich.later_periods) do
    if period > first.period then
      local r = rankings.in_period(first, period)
      if facts.erasures > 0 then erasures.catch_up(r, c.player, c.hash, true) end
      add(r)
      for _, segment in ipairs(rich.segments) do add(rankings.sibling(r, segment)) end
    end
  end
  return found
end

-- `added` counts, for each period, the segments that this update is already adding to it and to the player.
local function has_no_room(e, added)
  local r = e.r
  local rankings_added, joined = unpack(added[r.period] or { 0, 0 })
  added[r.period] = { rankings_added + (r.exists and 0 or 1), joined + 1 }
  if #memberships.segments(r, e.player, e.hash) + joined >= constants.MAX_SEGMENTS_A_PLAYER then return true end
  if r.exists then return false end
  local held = call("SCARD", rankings.siblings_key(r)) - (rankings.sibling(r, "").exists and 1 or 0)
  return held + rankings_added >= constants.MAX_SEGMENTS
end

local function refusal_in_segment(e, value, added)
  if not e.value and has_no_room(e, added) then return constants.OUTCOME_TOO_MANY_SEGMENTS end
  if value and teams.holds_shares(e.r) then
    local sum = entries.find({}, teams.place_of_sum(e.r))
    local _, overflows = teams.moved(sum.value, not e.hidden and e.value, value)
    return overflows and constants.OUTCOME_OVERFLOW
  end
end

local function write(e, value, confirmed, metadata)
  if value then
    entries.change(e, value, confirmed, metadata)
  elseif e.hidden then
    bans.match(e)
  end
end

-- Writes them all, or returns a refusal. Also returns whether the update counts in any, and what they held.
local function carry_out_others(c, rich, time, added)
  local decided, counts = {}, false
  for i, e in ipairs(others) do
    local outcome, value, confirmed, metadata = operators.decide(e, c, time, rich.total_limits)
    local refusal = outcome >= FIRST_REFUSAL and outcome or e.r.has_members and refusal_in_segment(e, value, added)
    if refusal then return refusal end
    decided[i], counts = { value, confirmed, metadata }, counts or outcome ~= STALE
  end
  local held = {}
  for i, e in ipairs(others) do
    held[2 * i - 1], held[2 * i] = history.place(e.r), c.key and decided[i][1] and history.state_of(e) or false
    write(e, unpack(decided[i], 1, 3))
  end
  return false, counts, held[1] and held
end

-- Returns the outcome. Everything is decided before the first write, so that a refusal leaves nothing behind.
local function carry_out(c, rich)
  local time = c.time_is_given and c.time or math.max(c.time, batch.clock + 1)
  local decide = main.r.is_league and leagues.decide or operators.decide
  local outcome, value, confirmed, metadata = decide(main, c, time, rich.total_limits)
  if outcome >= FIRST_REFUSAL then return outcome end
  local counts, others_before = outcome ~= STALE, false
  local before = c.key and (value or rich.max_attempts) and history.state_of(main)
  if c.segment or rich.segments[1] or rich.later_periods[1] or main.r.has_members then
    local added = {}
    local refusal, counts_elsewhere = main.r.has_members and refusal_in_segment(main, value, added), false
    others = find_others(c, rich)
    if not refusal then refusal, counts_elsewhere, others_before = carry_out_others(c, rich, time, added) end
    if refusal then return refusal end
    counts = counts or counts_elsewhere
  end
  if rich.max_attempts then
    counts, main.attempts = true, (main.attempts or 0) + 1
    if not value then value, confirmed, metadata = main.value, main.confirmed, entries.KEEP end
  end
  write(main, value, confirmed, metadata)
  history.note(c, rich, time, counts, main, before, others_before)
  if not c.time_is_given then batch.clock = time end
  if c.digest and counts then
    update_ids.remember(c.digest, batch.id_expiry)
    batch.ids[#batch.ids + 1] = c.digest
  end
  return outcome
end

-- For an update whose period is sealed: its first open window, or the next period if it raced with the seal.
local function first_open(r, c, rich)
  for _, period in ipairs(rich.later_periods) do
    if period > r.board.sealed then return rankings.in_period(r, period) end
  end
  local following = not c.time_is_given and facts.number(r.board.token, "following") or 0
  local has_raced = following > r.board.sealed and following > 0 and c.time > following * 1000000 - RACE_MICROS
  return has_raced and rankings.in_period(r, following) or r
end

-- Returns the outcome, and the period if that is not the one that the update names.
local function judge(c, rich)
  local named = rankings.open(c.ranking)
  local columns = named.is_league and named.columns - 1 or named.columns
  if not operators.can_use(c, columns) or c.time < 0 then return constants.OUTCOME_UNUSABLE end
  if named.board.dropped then return constants.OUTCOME_DROPPED end
  local r = named.period > named.board.sealed and named or first_open(named, c, rich)
  local moved_to = r ~= named and r.period
  if r.period <= r.board.archived then
    main.value, main.attempts = false, false
  else
    if facts.erasures > 0 then erasures.catch_up(r, c.player, c.hash, true) end
    entries.find(main, r, c.player, c.hash)
  end
  if rich.previous then previous = reply(main, 0, rich.previous) end
  local is_new = not c.source or sources.advance(r.board.token, c.source, c.hash)
  if c.digest and (c.operation == constants.OPERATION_REPEAT or update_ids.seen(c.digest, batch.second)) then
    return constants.OUTCOME_DUPLICATE, moved_to
  end
  if not is_new then return constants.OUTCOME_SKIPPED, moved_to end
  if r.period <= r.board.sealed or c.operation == constants.OPERATION_TOO_LATE then return constants.OUTCOME_SEALED end
  if c.operation == constants.OPERATION_TOO_OLD then return constants.OUTCOME_TOO_OLD end
  if facts.bans > 0 and bans.holds(c.player) then return constants.OUTCOME_BANNED end
  if rich.max_attempts and (main.attempts or 0) >= rich.max_attempts then return constants.OUTCOME_NO_ATTEMPTS end
  return carry_out(c, rich), moved_to
end

local function refuse(c, outcome)
  if c.source and c.source[3] then batch.refusals[#batch.refusals + 1] = { c.source[1], c.source[2], outcome } end
  return { outcome }
end

local function extended(fields, period, attempts, earlier, ranked)
  return {
    fields[1], fields[2], fields[3] or 0, fields[4] or 0, fields[5] or 0, fields[6] or 0,
    period, attempts, earlier, ranked,
  }
end

function updates.apply(c)
  local outcome, moved_to = judge(c, PLAIN)
  if outcome >= FIRST_REFUSAL then return refuse(c, outcome) end
  return moved_to and extended(reply(main, outcome, c.detail), moved_to) or reply(main, outcome, c.detail)
end

function updates.apply_rich(c)
  others, previous = NONE, false
  local outcome, moved_to = judge(c, c)
  if outcome >= FIRST_REFUSAL then return refuse(c, outcome) end
  local ranked = c.ranked_segments > 0 and {} or NONE
  for i = 1, main.value and c.ranked_segments or 0 do
    local e = others[i] or entries.find({}, rankings.sibling(main.r, c.segments[i]), c.player, c.hash)
    ranked[i] = reply(e, outcome, c.detail)
  end
  return extended(reply(main, outcome, c.detail), moved_to or 0, main.attempts or 0, previous, ranked)
end

function updates.apply_in_league(c)
  leagues.prepare(c)
  return updates.apply_rich(c)
end

return updates
