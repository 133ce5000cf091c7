"""What a league should answer. Unlike the product, it moves everyone the moment that a period ends."""

from collections import Counter, defaultdict
from datetime import datetime

from tests.model.model import Board, Group, Refusal

IDS_A_DIVISION = 10_000_000


class League(Board):
    def __init__(self, world, name, definition, now):
        super().__init__(world, name, definition, now)
        self.rules = {"divisions": [None], "promote": 0, "relegate": 0} | definition["groups"]
        self.divisions = Counter()
        # By period: each player's group, and the seats given out in each division.
        self.groups = defaultdict(dict)
        self.seats = defaultdict(Counter)
        self.ended = set()
        self.moves = Counter()

    def end_periods(self, now):
        for period in [each for each in self.groups if each not in self.ended and self.is_over(each, now)]:
            self.ended.add(period)
            for group in self.groups_in(period):
                for one in self.ranked(period, group):
                    zone = self.zone(group, one.rank)
                    self.divisions[one.row.player] += {"promotion": 1, "relegation": -1, None: 0}[zone]
                    self.moves[zone] += 1

    def zone(self, group, rank):
        division, rules = group.id // IDS_A_DIVISION, self.rules
        if rank <= rules["promote"] and division < len(rules["divisions"]) - 1:
            return "promotion"
        return "relegation" if rank > rules["size"] - rules["relegate"] and division > 0 else None

    def place(self, group):
        named = self.rules["divisions"][group.id // IDS_A_DIVISION]
        return {"group": group.id} | ({"division": named} if named else {})

    def apply(self, update, now, source=None):
        at = datetime.fromisoformat(update["at"]) if "at" in update else now
        if at > now and self.period_at(at) != self.period_at(now):
            raise Refusal("not_started")
        player, period = str(update["player"]), self.period_at(at)
        was_seated = player in self.rankings[period, None]
        outcome = super().apply(update, now, source)
        if not was_seated and player in self.rankings[period, None]:
            division, seats = self.divisions[player], self.seats[period]
            number = seats[division] // self.rules["size"] + 1
            self.groups[period][player] = Group(division * IDS_A_DIVISION + number)
            seats[division] += 1
        return outcome

    def groups_in(self, period):
        return sorted({self.groups[period][one.row.player] for one in self.ranked(period)})

    def ranked(self, period, segment=None):
        everyone = super().ranked(period)
        if segment is None:
            return everyone
        return self.rank([one.row for one in everyone if self.groups[period][one.row.player] == segment])

    def rivals(self, period, player):
        return (
            self.ranked(period, self.groups[period][player]) if player in self.rankings[period, None] else []
        )

    def entries(self, period, group):
        ranked = self.ranked(period, group)
        zones = (self.zone(group, one.rank) for one in ranked)
        return [
            self.entry(one, len(ranked)) | ({"zone": zone} if zone else {})
            for one, zone in zip(ranked, zones, strict=True)
        ]

    def forget(self, player):
        self.divisions.pop(player, None)
