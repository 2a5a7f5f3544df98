-- A migration that was released is never edited: its checksum is kept in the database.

-- One pgmq queue for each Ghidra version, team and urgency.
create sequence lane_numbers;
create table lanes (
    name text primary key default 'lane_' || nextval('lane_numbers'),
    ghidra text not null,
    team text not null,
    is_urgent boolean not null,
    last_served timestamptz not null default '-infinity',
    unique (ghidra, team, is_urgent)
);

create table analyses (
    key text primary key,
    team text not null,
    -- JSON, as text since jsonb cannot hold every string.
    job text not null,
    state text not null check (state in ('queued', 'done', 'failed', 'withdrawn')),
    -- While it is queued. Any other message with its key is outdated.
    lane text references lanes,
    message bigint,
    -- JSON: what was made, or else the latest error.
    outcome text,
    -- Hashes of what the program holds. Null if not all of that is known.
    terms integer[]
);
create index on analyses (lane) where lane is not null;
create index on analyses (team, state);
create index on analyses using gin (terms) with (fastupdate = off);

-- The programs, of any project, that an analysis has become.
create table holders (
    analysis text,
    program text,
    primary key (analysis, program)
);

create table workers (
    name text primary key,
    ghidra text not null,
    analysis text,
    team text,
    progress text,
    alive_until timestamptz not null
);
create view live_workers as select * from workers where alive_until > now();
