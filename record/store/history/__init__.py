"""Boards' histories, in chunks: a row for each update would cost as much as the rest of the write path.

The persister adds one *raw* chunk for each board and round. Many small ones are *merged* into one. Both
are *loose*: they hold any player. When a board has enough loose events, they are dealt out to one chunk
for each bucket of players, so that a player's history is read from a 256th of the board's.
"""
