-- Applies an event of the history again, to an entry that exists only in a table. It touches no key.
local entries = require("entries")
local history = require("history")
local operators = require("operators")

local replay = {}

-- From what `history.packed_state` gives.
function replay.entry(state)
  if type(state) == "string" then return { value = state ~= "" and state } end
  return { value = state[1], confirmed = state[2], attempts = state[3], metadata = state[4] }
end

function replay.state(e)
  return history.packed_state(e.value, e.confirmed, e.attempts, e.metadata)
end

-- Returns whether the step writes the entry. It was accepted once, so no limit refuses it now.
function replay.apply(e, step, is_segment)
  local operation, score, time, time_is_given, given_metadata, limits, uses_attempt = unpack(step)
  if operation == constants.OPERATION_REMOVE then
    local had_value = e.value and true
    e.value, e.confirmed, e.attempts, e.metadata = false, false, false, false
    return had_value
  end
  local c = { operation = operation, score = score, time_is_given = time_is_given, metadata = given_metadata }
  local _, value, confirmed, metadata
  if operation == constants.OPERATION_CORRECT then
    value = operators.corrected(e, score, time, is_segment)
  else
    _, value, confirmed, metadata = operators.decide(e, c, time, limits)
  end
  if uses_attempt then e.attempts = (e.attempts or 0) + 1 end
  if value then
    e.value, e.confirmed = value, confirmed
    if metadata ~= entries.KEEP then e.metadata = metadata end
  end
  return (value or uses_attempt) and true
end

-- Returns the state at the end, then for each step the state before it, or false if it changed nothing.
function replay.all(state, steps, is_segment)
  local e, states = replay.entry(state), { false }
  for i, step in ipairs(steps) do
    local before = replay.state(e)
    states[i + 1] = replay.apply(e, step, is_segment) and before or false
  end
  states[1] = replay.state(e)
  return states
end

return replay
