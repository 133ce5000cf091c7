-- One handler for each command of the log (see boards/commands.py). Each takes the command's fields,
-- and returns those of a `Reply`, or nothing for plain success.
local amendments = require("amendments")
local bans = require("bans")
local batch = require("batch")
local divisions = require("divisions")
local entries = require("entries")
local erasures = require("erasures")
local facts = require("facts")
local garbage = require("garbage")
local index = require("index")
local rankings = require("rankings")
local restoring = require("restoring")
local rewinding = require("rewinding")
local shard = require("shard")
local sources = require("sources")
local undo = require("undo")
local updates = require("updates")
local call, text = redis.call, shard.text

local function raise(c, watermark)
  local board = facts.board(c.board)
  if board.dropped or c.period <= board[watermark] then return false end
  board[watermark] = c.period
  batch.set_fact(c.board, watermark, text(c.period))
  return true
end

local function seal(c)
  if raise(c, "sealed") and c.following then batch.set_fact(c.board, "following", text(c.following)) end
end

local function free_periods(token, through)
  for _, period in ipairs(call("SMEMBERS", rankings.periods_key(token))) do
    if tonumber(period) <= through then garbage.add_period(token, period) end
  end
end

local function archive(c)
  raise(c, "archived")
  free_periods(c.board, c.period)
end

local function drop(c)
  local name, place = facts.dropped_place(c.board)
  local letters = facts.get("dropped", name) or string.rep(".", constants.DROPPED_BOARDS_A_FACT)
  batch.set_fact("dropped", name, string.sub(letters, 1, place - 1) .. "x" .. string.sub(letters, place + 1))
  facts.board(c.board).dropped = true
  free_periods(c.board, math.huge)
end

local function end_restore(c)
  if not restoring.is_loading(facts.board(c.board)) then return end
  if c.is_whole then batch.set_fact(c.board, constants.RESTORED_FACT, "1") else drop(c) end
end

local function forget(c)
  sources.save()
  batch.set_fact(c.board, c.name, false)
end

local function pin(c)
  local board = facts.board(c.board)
  local _, current = facts.pins(board)
  if board.dropped or c.job < current then return end
  board.pins = { c.bounds, c.job }
  batch.set_fact(c.board, "pins", cmsgpack.pack(board.pins))
end

local function settle(c)
  local r, hash = rankings.open(c.ranking), index.hash(c.player)
  if rankings.gone(r) or restoring.is_loading(r.board) or erasures.catch_up(r, c.player, hash) then return end
  if r.period == constants.DIVISIONS_PERIOD then return end -- Nobody reads those, so a ban need not hide them.
  entries.each_in_period(r, c.player, hash, bans.match)
end

local function profile(c)
  if c.document then call("HSET", shard.profiles, c.player, c.document) else call("HDEL", shard.profiles, c.player) end
  batch.profiles[#batch.profiles + 1] = { c.player, c.document or false }
end

local function fence(c)
  if c.layout <= facts.fence then return end
  facts.fence = c.layout
  batch.set_fact("shard", "fence", text(c.layout))
end

return {
  [constants.KIND_SCORE] = updates.apply,
  [constants.KIND_RICHSCORE] = updates.apply_rich,
  [constants.KIND_LEAGUESCORE] = updates.apply_in_league,
  [constants.KIND_STOREDIVISIONS] = divisions.store_some,
  [constants.KIND_REVERTDIVISIONS] = divisions.revert_some,
  [constants.KIND_REMOVE] = amendments.remove,
  [constants.KIND_CORRECT] = amendments.correct,
  [constants.KIND_SEAL] = seal,
  [constants.KIND_ARCHIVE] = archive,
  [constants.KIND_DROP] = drop,
  [constants.KIND_PIN] = pin,
  [constants.KIND_BAN] = bans.set,
  [constants.KIND_SETTLE] = settle,
  [constants.KIND_PROFILE] = profile,
  [constants.KIND_FENCE] = fence,
  [constants.KIND_BEGINERASURE] = erasures.begin,
  [constants.KIND_ENDERASURE] = erasures.finish,
  [constants.KIND_FORGET] = forget,
  [constants.KIND_REOPEN] = rewinding.reopen,
  [constants.KIND_REWIND] = rewinding.rewind,
  [constants.KIND_WATCH] = undo.watch,
  [constants.KIND_RESTORE] = undo.restore,
  [constants.KIND_RELEASE] = undo.release,
  [constants.KIND_RESTAMP] = undo.restamp,
  [constants.KIND_RESTOREFACT] = restoring.fact,
  [constants.KIND_RESTOREENTRY] = restoring.entry,
  [constants.KIND_ENDRESTORE] = end_restore,
}
