// Made from /openapi.json by `make types`. Do not edit.
export type paths = Record<string, never>;
export type webhooks = Record<string, never>;
export interface components {
    schemas: {
        /** @description Durable, and carried out as soon as the service can. */
        Accepted: {
            accepted?: boolean;
        };
        Alive: {
            ok?: boolean;
        };
        Bin: {
            min: number | string;
            max: number | string;
            players: number;
        };
        BoardInfo: {
            /** @enum {unknown} */
            order?: "asc" | "desc";
            /** @enum {unknown} */
            operator?: "best" | "increment" | "set";
            /** @enum {unknown} */
            ranks?: "competition" | "dense" | "ordinal";
            decimals?: number;
            columns?: components["schemas"]["Column"][] | null;
            min_score?: number | string | null;
            max_score?: number | string | null;
            min_total?: number | string | null;
            max_total?: number | string | null;
            max_attempts?: number | null;
            reset?: components["schemas"]["Reset"] | null;
            starts_at?: string | null;
            ends_at?: string | null;
            grace_seconds?: number;
            webhook?: components["schemas"]["WebhookInfo"] | null;
            keep?: number;
            tiers?: components["schemas"]["Tier"][];
            private?: boolean;
            public_metadata?: boolean;
            public_profile?: boolean | string[];
            cache_seconds?: number;
            profiles?: boolean;
            history?: boolean;
            shards?: number;
            display?: "time" | null;
            info?: unknown;
            teams_of?: string | null;
            groups?: components["schemas"]["Groups"] | null;
            board: string;
            total: number | null;
            period: string;
            period_starts_at: string | null;
            period_ends_at: string | null;
        };
        BoardRank: {
            board: string;
            period: string;
            rank: number;
            score: (number | string) | (number | string)[];
            total: number;
        };
        BoardUpdate: {
            player: string | number;
            score: (number | string) | (number | string)[];
            operator?: ("best" | "increment" | "set") | null;
            id?: string | number | null;
            at?: string | null;
            metadata?: unknown;
            segment?: string | string[] | null;
            /** @description Leaves the whole board as it is. */
            segment_only?: boolean;
            team?: string | number;
            board: string;
        };
        Boards: {
            boards: string[];
        };
        Column: {
            name: string;
            /** @enum {unknown} */
            order?: "asc" | "desc";
            decimals?: number;
            display?: "time" | null;
        };
        Definition: {
            /** @enum {unknown} */
            order?: "asc" | "desc";
            /** @enum {unknown} */
            operator?: "best" | "increment" | "set";
            /** @enum {unknown} */
            ranks?: "competition" | "dense" | "ordinal";
            decimals?: number;
            columns?: components["schemas"]["Column"][] | null;
            min_score?: number | string | null;
            max_score?: number | string | null;
            min_total?: number | string | null;
            max_total?: number | string | null;
            max_attempts?: number | null;
            reset?: components["schemas"]["Reset"] | null;
            starts_at?: string | null;
            ends_at?: string | null;
            grace_seconds?: number;
            webhook?: components["schemas"]["Webhook"] | null;
            keep?: number;
            tiers?: components["schemas"]["Tier"][];
            private?: boolean;
            public_metadata?: boolean;
            public_profile?: boolean | string[];
            cache_seconds?: number;
            profiles?: boolean;
            history?: boolean;
            shards?: number;
            display?: "time" | null;
            info?: unknown;
            teams_of?: string | null;
            groups?: components["schemas"]["Groups"] | null;
        };
        Entry: {
            rank: number;
            player: string;
            score: (number | string) | (number | string)[];
            reached_at: string;
            tier?: string | null;
            profile?: unknown;
            metadata?: unknown;
            place?: number | null;
            zone?: ("promotion" | "relegation") | null;
            division?: string | null;
            group?: number | null;
        };
        /** @description rank = above_in_bands + above_in_plates + zrank + above_in_other_shards + 1, in ordinal ranks. */
        Explanation: {
            shard: number;
            band: number;
            plate: string;
            plate_players: number;
            above_in_bands: number;
            above_in_plates: number;
            zrank: number;
            above_in_other_shards: number;
        };
        Friends: {
            players: (string | number)[];
        };
        GroupList: {
            board: string;
            period: string;
            segment?: string | null;
            team?: string | null;
            division?: string | null;
            group?: number | null;
            /** @enum {unknown} */
            state: "closing" | "open" | "scheduled" | "sealed";
            total: number;
            groups: components["schemas"]["ListedGroup"][];
            next: number | null;
        };
        Groups: {
            size: number;
            divisions?: string[];
            promote?: number;
            relegate?: number;
        };
        ListedGroup: {
            division: string | null;
            group: number;
            total: number;
            entries: components["schemas"]["Entry"][];
        };
        Lookup: {
            board: string;
            period: string;
            segment?: string | null;
            team?: string | null;
            division?: string | null;
            group?: number | null;
            /** @enum {unknown} */
            state: "closing" | "open" | "scheduled" | "sealed";
            total: number;
            entries: components["schemas"]["Entry"][];
            missing: string[];
        };
        PeriodInfo: {
            period: string;
            starts_at: string | null;
            ends_at: string | null;
            /** @enum {unknown} */
            state: "closing" | "open" | "scheduled" | "sealed";
            archived: boolean;
        };
        PeriodList: {
            board: string;
            periods: components["schemas"]["PeriodInfo"][];
        };
        PlayerGroup: {
            board: string;
            period: string;
            segment?: string | null;
            team?: string | null;
            division?: string | null;
            group?: number | null;
            /** @enum {unknown} */
            state: "closing" | "open" | "scheduled" | "sealed";
            total: number;
            entries: components["schemas"]["Entry"][];
        };
        PlayerStanding: {
            rank: number;
            player: string;
            score: (number | string) | (number | string)[];
            reached_at: string;
            tier?: string | null;
            profile?: unknown;
            metadata?: unknown;
            place?: number | null;
            zone?: ("promotion" | "relegation") | null;
            division?: string | null;
            group?: number | null;
            board: string;
            period: string;
            /** @enum {unknown} */
            state: "closing" | "open" | "scheduled" | "sealed";
            total: number;
            percentile: number;
            top_percent: number;
            segment?: string | null;
            team?: string | null;
            around?: components["schemas"]["Entry"][] | null;
            explain?: components["schemas"]["Explanation"] | null;
        };
        Problem: {
            code: string;
            detail: string;
        };
        Profile: {
            player: string;
            profile: unknown;
        };
        RankOfScore: {
            board: string;
            period: string;
            segment?: string | null;
            team?: string | null;
            division?: string | null;
            group?: number | null;
            /** @enum {unknown} */
            state: "closing" | "open" | "scheduled" | "sealed";
            total: number;
            rank: number;
        };
        RankingPage: {
            board: string;
            period: string;
            segment?: string | null;
            team?: string | null;
            division?: string | null;
            group?: number | null;
            /** @enum {unknown} */
            state: "closing" | "open" | "scheduled" | "sealed";
            total: number;
            entries: components["schemas"]["Entry"][];
            next: string | null;
            previous: string | null;
            count?: number | null;
        };
        Ranks: {
            entries: components["schemas"]["BoardRank"][];
            /** @description Boards that lack the player, or do not exist. */
            missing: string[];
        };
        Refused: {
            error: components["schemas"]["Problem"];
        };
        Removed: {
            board: string;
            period: string;
            player: string;
            removed?: boolean;
        };
        Reset: {
            every?: ("day" | "month" | "week") | null;
            days?: number | null;
            starts_at?: string | null;
            cron?: string | null;
            timezone?: string;
            week_start?: string;
            window?: number | null;
        };
        Result: {
            board: string;
            player: string;
            score: unknown;
            changed: boolean;
            duplicate?: boolean;
            skipped?: boolean;
            stale?: boolean;
            period?: string | null;
            rank?: number | null;
            total?: number | null;
            percentile?: number | null;
            reached_at?: string | null;
            tier?: string | null;
            attempts_left?: number | null;
            segments?: {
                [key: string]: components["schemas"]["SegmentRank"];
            } | null;
            previous_score?: unknown;
            previous_rank?: number | null;
            division?: string | null;
            group?: number | null;
        };
        Results: {
            /** @description A Result or a Refused for each update, in order. */
            results: (components["schemas"]["Result"] | components["schemas"]["Refused"])[];
        };
        SegmentRank: {
            rank: number;
            total: number;
        };
        /** @description Numbers the updates from `offset`. For each board and name, a number counts once, for good. */
        Source: {
            name: string;
            offset: number;
        };
        Stats: {
            board: string;
            period: string;
            segment?: string | null;
            team?: string | null;
            division?: string | null;
            group?: number | null;
            /** @enum {unknown} */
            state: "closing" | "open" | "scheduled" | "sealed";
            total: number;
            min: number | string | null;
            max: number | string | null;
            quantiles: {
                [key: string]: number | string;
            };
            histogram: components["schemas"]["Bin"][];
        };
        Tier: {
            name: string;
            score?: number | string | null;
            top_rank?: number | null;
            top_percent?: number | string | null;
        };
        Update: {
            player: string | number;
            score: (number | string) | (number | string)[];
            operator?: ("best" | "increment" | "set") | null;
            id?: string | number | null;
            at?: string | null;
            metadata?: unknown;
            segment?: string | string[] | null;
            /** @description Leaves the whole board as it is. */
            segment_only?: boolean;
            team?: string | number;
        };
        Updates: {
            updates: components["schemas"]["BoardUpdate"][];
            source?: components["schemas"]["Source"] | null;
            /** @description Looks for ids in the history, also without an `at`. */
            backfill?: boolean;
        };
        Webhook: {
            url: string;
            secret: string;
        };
        /** @description Its secret is never shown. */
        WebhookInfo: {
            url: string;
        };
    };
    responses: never;
    parameters: never;
    requestBodies: never;
    headers: never;
    pathItems: never;
}
export type $defs = Record<string, never>;
export type operations = Record<string, never>;
