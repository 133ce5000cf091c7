-- A league's ranking holds all of its groups, one after another (see boards/leagues.py).
local offsets = require("offsets")
local scores = require("scores")

local groups = {}

-- An entry's offset and ties within its group, from those in the ranking. Then the group's total and its first offset.
function groups.narrow(r, value, offset, ties)
  local group = scores.first_column(value)
  local first = offsets.above(r, group)
  return offset - first, math.max(ties - first, 0), offsets.above(r, group .. scores.AFTER) - first, first
end

return groups
