-- Updates of a league (see boards/leagues.py). Its facts are its rules, the start of its next period, and
-- the seats that each period has given out in each division.
local batch = require("batch")
local divisions = require("divisions")
local entries = require("entries")
local facts = require("facts")
local operators = require("operators")
local rankings = require("rankings")
local scores = require("scores")
local shard = require("shard")
local text = shard.text

local leagues = {}

-- The periods before are final from here on, without waiting for the sealer: divisions may now follow from them.
local function begin_period(board, period)
  if period - 1 <= board.sealed then return end
  board.sealed = period - 1
  batch.set_fact(board.token, "sealed", text(board.sealed))
  batch.set_fact(board.token, "following", text(period))
end

local function next_period(board)
  board.next_period = board.next_period or facts.number(board.token, "next_period")
  return board.next_period
end

local function follow_time(board)
  if batch.time >= next_period(board) * 1000000 then begin_period(board, board.next_period) end
end

local function set_next_period(board, period)
  if next_period(board) == period then return end
  board.next_period = period
  batch.set_fact(board.token, "next_period", text(period))
end

-- Comes before a LeagueScore is judged.
function leagues.prepare(c)
  local r = rankings.open(c.ranking)
  local board = r.board
  if board.dropped or c.operation == constants.OPERATION_TOO_LATE then return end
  if not (board.rules or facts.get(board.token, "league")) then
    batch.set_fact(board.token, "league", cmsgpack.pack(c.rules))
  end
  board.rules = c.rules
  if r.period <= board.sealed then return end
  begin_period(board, r.period)
  set_next_period(board, c.next_period)
  follow_time(board)
end

-- Returns the group, or nothing if the division has no id left for one.
local function take_seat(e)
  local r, division = e.r, divisions.of(e.r, e.player, e.hash)
  local name = string.format("%s%d:%d", constants.SEATS_FACT, r.period, division)
  local taken = facts.number(r.board.token, name)
  local number = math.floor(taken / divisions.rules(r.board)) + 1
  if number >= constants.IDS_A_DIVISION then return end
  batch.set_fact(r.board.token, name, text(taken + 1))
  return scores.of_number(division * constants.IDS_A_DIVISION + number)
end

-- Like `operators.decide`, which knows nothing of groups. It seats a player who has no entry.
function leagues.decide(e, c, time, limits)
  local whole = e.value
  local group = whole and scores.first_column(whole)
  e.value = whole and string.sub(whole, #group + 1)
  local outcome, value, confirmed, metadata = operators.decide(e, c, time, limits)
  e.value = whole
  if not value then return outcome end
  group = group or take_seat(e)
  if not group then return constants.OUTCOME_TOO_MANY_GROUPS end
  return outcome, group .. value, confirmed, metadata
end

-- `entries.change` calls this first, so that no change to a finished group can move anyone's division.
function entries.before_league_change(e, value)
  if e.is_loading then return end -- A group that is coming back from the trash is not whole yet.
  local r = e.r
  follow_time(r.board)
  if r.period <= r.board.sealed then divisions.decide_group(e, scores.first_column(e.value or value)) end
end

return leagues
