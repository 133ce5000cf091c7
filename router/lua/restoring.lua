-- The commands that bring a board back from the trash, under a new token (see engine/jobs/restoring.py).
-- They count only until the restore has ended, so a late repeat cannot undo later play.
local batch = require("batch")
local entries = require("entries")
local facts = require("facts")
local rankings = require("rankings")

local restoring = {}

function restoring.is_loading(board)
  return tonumber(string.sub(board.token, 1, -3)) >= constants.BOARD_UIDS
    and not board.dropped and not facts.get(board.token, constants.RESTORED_FACT)
end

function restoring.fact(c)
  local board = facts.board(c.board)
  if not restoring.is_loading(board) then return end
  batch.set_fact(c.board, c.name, c.value)
  if c.name == "sealed" or c.name == "archived" then board[c.name] = tonumber(c.value) end
  board.pins = nil
end

function restoring.entry(c)
  local r = rankings.open(c.ranking)
  if rankings.gone(r) or not restoring.is_loading(r.board) then return end
  local e, rows = entries.find({}, r, c.player, c.hash), #batch.rows
  e.attempts, e.is_loading = c.attempts or false, true
  entries.change(e, c.value, c.confirmed or false, c.metadata or false, c.hidden)
  -- The record has these rows already, and a team's sum is wrong until all of it is loaded.
  for i = #batch.rows, rows + 1, -1 do batch.rows[i] = nil end
end

return restoring
