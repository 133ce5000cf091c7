-- Encoded scores and order keys (see boards/order_keys.py). A "value" is a score and its tie stamp.
local byte, sub, frexp, pack, unpack_bytes = string.byte, string.sub, math.frexp, struct.pack, struct.unpack

local scores = { AFTER = "\255" }
local STAMP_BYTES = 7
local WORD = 4294967296

local function column_end(encoded, start)
  local tag = byte(encoded, start)
  return start + (tag >= 128 and tag - 128 or 127 - tag)
end

-- By a column's size: its length byte, then the high word if it has one, then the low.
local FORMATS = { [0] = "B", ">BI1", ">BI2", ">BI3", ">BI4", ">BI1I4", ">BI2I4", ">BI3I4", ">BI4I4" }

-- A column as two words, since a Lua number holds only 53 bits: high * 2^32 + low.
local function read_column(encoded, start)
  local tag = byte(encoded, start)
  local size = tag >= 128 and tag - 128 or 127 - tag
  local _, first, second = unpack_bytes(FORMATS[size], encoded, start)
  if size > 4 then return tag >= 128 and first or first - 256 ^ (size - 4), second, start + size + 1 end
  if size == 0 then first = 0 end
  if tag >= 128 then return 0, first, start + size + 1 end
  return -1, first + WORD - 256 ^ size, start + size + 1
end

local function write_column(high, low)
  local _, bits
  if high == 0 or high == -1 then
    _, bits = frexp(high == 0 and low or WORD - 1 - low)
  else
    _, bits = frexp(high > 0 and high or -1 - high)
    bits = bits + 32
  end
  local size = (bits + 7 - (bits + 7) % 8) / 8
  return pack(FORMATS[size], high < 0 and 127 - size or 128 + size, size > 4 and high or low, low)
end

function scores.is_well_formed(score, columns)
  local last = 0
  for _ = 1, columns do
    local tag = byte(score, last + 1)
    if not tag or tag < 119 or tag > 136 then return false end
    last = last + 1 + (tag >= 128 and tag - 128 or 127 - tag)
  end
  return last == #score
end

-- The sum of each column, or nil if one leaves int64.
function scores.add(score, delta)
  local sum, i, j = nil, 1, 1
  while i <= #score do
    local high, low, delta_high, delta_low
    high, low, i = read_column(score, i)
    delta_high, delta_low, j = read_column(delta, j)
    high, low = high + delta_high, low + delta_low
    if low >= WORD then high, low = high + 1, low - WORD end
    if high >= WORD / 2 or high < -WORD / 2 then return nil end
    sum = sum and sum .. write_column(high, low) or write_column(high, low)
  end
  return sum
end

-- `sum - from + to`, each of one column, and whether that left int64. It then wraps, so that it can be undone.
function scores.shifted(sum, from, to)
  local high, low = read_column(sum, 1)
  local from_high, from_low = read_column(from, 1)
  local to_high, to_low = read_column(to, 1)
  low = low - from_low + to_low
  high = high - from_high + to_high + math.floor(low / WORD)
  local wrapped = (high + WORD / 2) % WORD - WORD / 2
  return write_column(wrapped, low % WORD), wrapped ~= high
end

local function first_difference(a, b)
  for i = 1, #a do
    if byte(a, i) ~= byte(b, i) then return i end
  end
  return #a + 1
end

-- Byte order. Lua's own `<` follows the server's locale.
function scores.before(a, b)
  local i = first_difference(a, b)
  return (byte(a, i) or -1) < (byte(b, i) or -1)
end

-- The score with its first column held between these two.
function scores.clamp(score, best, worst)
  local first = scores.first_column(score)
  local limit = scores.before(first, best) and best or scores.before(worst, first) and worst
  return limit and limit .. sub(score, #first + 1) or score
end

-- The shortest bound above `a` and not above `b`, so that bounds hold no more of a player's id than they must.
function scores.separator(a, b)
  return sub(b, 1, first_difference(a, b))
end

function scores.stamp(score, time)
  return pack(">c0I7", score, time)
end

function scores.of_value(value)
  return sub(value, 1, -STAMP_BYTES - 1)
end

function scores.time(value)
  return (unpack_bytes(">I7", value, #value - STAMP_BYTES + 1))
end

-- The value and the player in an order key.
function scores.split(key, columns)
  local last = 0
  for _ = 1, columns do last = column_end(key, last + 1) end
  return sub(key, 1, last + STAMP_BYTES), sub(key, last + STAMP_BYTES + 1)
end

-- The player in each of these order keys. Neighbours mostly have scores of one length.
function scores.players(keys, columns)
  local players, tag, start = {}, nil, nil
  for i = 1, #keys do
    local key = keys[i]
    if columns > 1 or byte(key) ~= tag then tag, start = byte(key), #scores.split(key, columns) + 1 end
    players[i] = sub(key, start)
  end
  return players
end

function scores.first_column(score)
  return sub(score, 1, column_end(score, 1))
end

-- An ascending column that fits in a Lua number, and where the next one starts.
function scores.number(score, start)
  local high, low, after = read_column(score, start or 1)
  return high * WORD + low, after
end

function scores.of_number(number)
  return write_column(math.floor(number / WORD), number % WORD)
end

return scores
