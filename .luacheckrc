std = "lua51"
-- `router/linker.py` writes the constants in.
read_globals = { "redis", "KEYS", "ARGV", "cmsgpack", "struct", "constants" }
max_line_length = 120
