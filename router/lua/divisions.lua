-- Which division each player of a league belongs in. That follows from the last period that they played, so
-- nothing need happen when a period ends. It is stored only when that period is about to change or to leave Redis.
-- A stored entry has two columns, the period and the division after it, and the division before in place of a time.
local entries = require("entries")
local erasures = require("erasures")
local facts = require("facts")
local index = require("index")
local offsets = require("offsets")
local rankings = require("rankings")
local scores = require("scores")

local divisions = {}
local ENTRIES_A_STEP = 300
local found = {}

-- The board's size, promote, relegate, highest division, and whether ties share a rank.
function divisions.rules(board)
  board.rules = board.rules or cmsgpack.unpack(facts.get(board.token, "league"))
  return unpack(board.rules)
end

local function division_of(value)
  return math.floor(scores.number(value) / constants.IDS_A_DIVISION)
end

local function after_rank(board, division, rank)
  local size, promote, relegate, highest = divisions.rules(board)
  if rank <= promote then return math.min(division + 1, highest) end
  return rank > size - relegate and math.max(division - 1, 0) or division
end

-- A hidden player has no rank, and stays.
local function after_period(e)
  local r, division = e.r, division_of(e.value)
  if e.hidden then return division end
  local _, _, _, _, ties_share_rank = divisions.rules(r.board)
  local above = ties_share_rank and offsets.above(r, scores.of_value(e.value)) or offsets.of(r, e.value .. e.player)
  return after_rank(r.board, division, above - offsets.above(r, scores.first_column(e.value)) + 1)
end

local function stored_ranking(r)
  r.divisions = r.divisions or rankings.in_period(r, constants.DIVISIONS_PERIOD)
  return r.divisions
end

-- Returns the period and the division after it.
local function read(value)
  if not value then return -1, 0 end
  local period, rest = scores.number(value)
  return period, (scores.number(value, rest))
end

local function write(e, period, before, after)
  local score = scores.of_number(period) .. scores.of_number(after) .. string.rep(scores.of_number(0), e.r.columns - 2)
  entries.change(e, scores.stamp(score, before))
end

-- The player's entry, unless an erasure has yet to delete it.
local function holds(r, player, hash)
  return r.exists and not erasures.is_due(r, player) and entries.find(found, r, player, hash).value
end

-- The periods before this one that Redis holds, the latest first.
local function earlier_periods(r)
  local board = r.board
  if board.earlier and board.earlier.than == r.period then return board.earlier end
  board.earlier = { than = r.period }
  for _, period in ipairs(redis.call("SMEMBERS", rankings.periods_key(board.token))) do
    if tonumber(period) < r.period then table.insert(board.earlier, rankings.in_period(r, tonumber(period))) end
  end
  table.sort(board.earlier, function(a, b) return a.period > b.period end)
  return board.earlier
end

-- The division that the player starts this ranking's period in.
function divisions.of(r, player, hash)
  local _, promote = divisions.rules(r.board)
  if promote == 0 then return 0 end
  local through, division = read(holds(stored_ranking(r), player, hash))
  for _, earlier in ipairs(earlier_periods(r)) do
    if earlier.period <= through or rankings.gone(earlier) then break end
    if holds(earlier, player, hash) then return after_period(found) end
  end
  return division
end

local function store(r, player, before, after, even_if_same)
  if erasures.is_due(r, player) then return end
  local stored, hash = stored_ranking(r), index.hash(player)
  erasures.catch_up(stored, player, hash, true)
  local e = entries.find({}, stored, player, hash)
  local through, division = read(e.value)
  if through < r.period and (even_if_same or after ~= division) then write(e, r.period, before, after) end
end

-- Stores what becomes of the first group from `start` on. Returns the group and its total, if there is one.
local function store_group(r, start, even_if_same)
  local size, _, _, _, ties_share_rank = divisions.rules(r.board)
  local keys = offsets.slice(r, offsets.above(r, start), size)
  local group, total, rank, last_score = keys[1] and scores.first_column(keys[1]), 0, 0, nil
  while keys[total + 1] and scores.first_column(keys[total + 1]) == group do
    total = total + 1
    local value, player = scores.split(keys[total], r.columns)
    if not (ties_share_rank and scores.of_value(value) == last_score) then rank = total end
    last_score = scores.of_value(value)
    store(r, player, division_of(group), after_rank(r.board, division_of(group), rank), even_if_same)
  end
  return group, total
end

-- Makes the outcome of a finished group independent of its entries, of which `e` is about to change.
function divisions.decide_group(e, group)
  local r, _, promote = e.r, divisions.rules(e.r.board)
  if promote == 0 then return end
  if offsets.above(r, group) < offsets.above(r, group .. scores.AFTER) then store_group(r, group, true) end
  if e.hidden or not e.value then store(r, e.player, division_of(group), division_of(group), true) end
end

-- The command StoreDivisions. The reply's value is where to go on.
function divisions.store_some(c)
  local r, start, done = rankings.open(c.ranking), c.start, 0
  while r.is_league and r.exists and r.period <= r.board.sealed and not rankings.gone(r) do
    local group, total = store_group(r, start, false)
    if not group then break end
    start, done = group .. scores.AFTER, done + total
    if done >= ENTRIES_A_STEP then return { constants.OUTCOME_CHANGED, start } end
  end
end

-- The command RevertDivisions. The reply has a value if there may be more.
function divisions.revert_some(c)
  local r = rankings.open(c.ranking)
  if not r.is_league or rankings.gone(r) then return end
  local keys = offsets.slice(r, offsets.above(r, scores.of_number(c.period + 1)), ENTRIES_A_STEP)
  for _, key in ipairs(keys) do
    local value, player = scores.split(key, r.columns)
    write(entries.find({}, r, player, index.hash(player)), c.period, scores.time(value), scores.time(value))
  end
  return { constants.OUTCOME_CHANGED, keys[#keys] }
end

return divisions
