-- Reads a batch (see boards/commands.py) as plain values: a table for each command would slow every update.
-- Offsets count from 0, as cmsgpack's do.
local byte, unpack_limit = string.byte, cmsgpack.unpack_limit

local batches = {}
local SHORT_LIST, LIST_OF_16_BITS = 0x90, 0xdc

local function open_list(encoded, offset)
  local head = byte(encoded, offset + 1)
  if head < SHORT_LIST + 16 then return head - SHORT_LIST, offset + 1 end
  local length, after = struct.unpack(head == LIST_OF_16_BITS and ">I2" or ">I4", encoded, offset + 2)
  return length, after - 1
end

-- The batch's time, layout and id window, then how many commands it has and where the first starts.
function batches.open(encoded)
  local offset, time, layout, id_window = unpack_limit(encoded, 3, constants.HEADER_BYTES + 1)
  return time, layout, id_window, open_list(encoded, offset)
end

-- Where the next command starts, then this one's fields.
function batches.command_at(encoded, offset)
  return unpack_limit(encoded, open_list(encoded, offset))
end

return batches
