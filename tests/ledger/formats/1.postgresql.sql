CREATE TABLE public.runbook_actions (
    id bigint NOT NULL,
    job_id integer NOT NULL,
    at double precision NOT NULL,
    kind text NOT NULL,
    who text NOT NULL,
    why text NOT NULL,
    applied boolean NOT NULL,
    data text NOT NULL
);
CREATE SEQUENCE public.runbook_actions_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.runbook_actions_id_seq OWNED BY public.runbook_actions.id;
CREATE TABLE public.runbook_claims (
    address text NOT NULL COLLATE pg_catalog."C",
    job text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE public.runbook_cursors (
    subject text NOT NULL COLLATE pg_catalog."C",
    route text NOT NULL COLLATE pg_catalog."C",
    version bigint NOT NULL,
    memory text NOT NULL,
    held_until double precision NOT NULL,
    watched_at double precision,
    failures integer NOT NULL,
    failing_since double precision,
    blocked boolean NOT NULL,
    problem text
);
CREATE TABLE public.runbook_events (
    id bigint NOT NULL,
    job_id integer NOT NULL,
    run_id text NOT NULL COLLATE pg_catalog."C",
    at double precision NOT NULL,
    kind text NOT NULL COLLATE pg_catalog."C",
    label text NOT NULL COLLATE pg_catalog."C",
    item text NOT NULL COLLATE pg_catalog."C",
    data text NOT NULL
);
CREATE SEQUENCE public.runbook_events_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.runbook_events_id_seq OWNED BY public.runbook_events.id;
CREATE TABLE public.runbook_flags (
    job_id integer NOT NULL,
    kind text NOT NULL COLLATE pg_catalog."C",
    item text NOT NULL COLLATE pg_catalog."C",
    step text NOT NULL COLLATE pg_catalog."C",
    run_id text NOT NULL COLLATE pg_catalog."C",
    evidence text NOT NULL
);
CREATE TABLE public.runbook_items (
    job_id integer NOT NULL,
    label text NOT NULL COLLATE pg_catalog."C",
    item text NOT NULL COLLATE pg_catalog."C",
    state smallint NOT NULL,
    pending smallint NOT NULL,
    troubled boolean NOT NULL,
    run_id text NOT NULL COLLATE pg_catalog."C",
    shard smallint,
    done_at double precision,
    reason text,
    incurred_by text COLLATE pg_catalog."C",
    incurred_at double precision,
    incurred_tick integer,
    failed_period double precision,
    detail text NOT NULL
);
CREATE TABLE public.runbook_jobs (
    id integer NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    registered_at double precision NOT NULL,
    definition text NOT NULL,
    logged_definition text NOT NULL,
    state text NOT NULL
);
CREATE SEQUENCE public.runbook_jobs_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.runbook_jobs_id_seq OWNED BY public.runbook_jobs.id;
CREATE TABLE public.runbook_leases (
    name text NOT NULL COLLATE pg_catalog."C",
    fence bigint NOT NULL,
    stopped_fence bigint NOT NULL,
    job_id integer NOT NULL,
    run_id text NOT NULL COLLATE pg_catalog."C",
    started_at double precision NOT NULL,
    expires_at double precision NOT NULL,
    quiet_at double precision NOT NULL,
    waiting boolean NOT NULL
);
CREATE TABLE public.runbook_periods (
    job_id integer NOT NULL,
    label text NOT NULL COLLATE pg_catalog."C",
    period_start double precision NOT NULL,
    period_end double precision NOT NULL,
    state text NOT NULL,
    run_id text NOT NULL COLLATE pg_catalog."C",
    shape text,
    problem text,
    counts text,
    checked_at double precision,
    pruned_done integer DEFAULT 0 NOT NULL,
    pruned_written_off integer DEFAULT 0 NOT NULL
);
CREATE TABLE public.runbook_reports (
    run_id text NOT NULL COLLATE pg_catalog."C",
    report text NOT NULL
);
CREATE TABLE public.runbook_runs (
    id bigint NOT NULL,
    run_id text NOT NULL COLLATE pg_catalog."C",
    job_id integer NOT NULL,
    engine_key text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL,
    backfill boolean NOT NULL,
    held_lease boolean NOT NULL,
    label text NOT NULL COLLATE pg_catalog."C",
    period_start double precision NOT NULL,
    period_end double precision NOT NULL,
    at double precision NOT NULL,
    started_at double precision NOT NULL,
    finished_at double precision,
    status text,
    counts text,
    debt integer,
    cause text,
    evidence text,
    memory text NOT NULL
);
CREATE SEQUENCE public.runbook_runs_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.runbook_runs_id_seq OWNED BY public.runbook_runs.id;
CREATE TABLE public.runbook_shards (
    run_id text NOT NULL COLLATE pg_catalog."C",
    number smallint NOT NULL,
    state text NOT NULL
);
CREATE TABLE public.runbook_version (
    version_num character varying(32) NOT NULL
);
ALTER TABLE ONLY public.runbook_actions ALTER COLUMN id SET DEFAULT nextval('public.runbook_actions_id_seq'::regclass);
ALTER TABLE ONLY public.runbook_events ALTER COLUMN id SET DEFAULT nextval('public.runbook_events_id_seq'::regclass);
ALTER TABLE ONLY public.runbook_jobs ALTER COLUMN id SET DEFAULT nextval('public.runbook_jobs_id_seq'::regclass);
ALTER TABLE ONLY public.runbook_runs ALTER COLUMN id SET DEFAULT nextval('public.runbook_runs_id_seq'::regclass);
INSERT INTO public.runbook_actions VALUES (1, 1, 1772589702.96203, 'write-off', 'on-call', 'no data for that day', true, '{"token": "3", "label": "2026-03-01", "output": null, "signatures": null, "only": null, "delivered": null, "location": null, "seen": null}');
INSERT INTO public.runbook_events VALUES (1, 1, '20260301-aa8a62016ccf', 1772416800, 'attempt', '2026-03-01', '2', '{"output": "export", "error": "PermissionError: denied"}');
INSERT INTO public.runbook_events VALUES (2, 1, '20260301-aa8a62016ccf', 1772416800, 'attempt', '2026-03-01', '3', '{"output": "export", "error": "NeedsHuman: needs a bucket from support (the CRM)"}');
INSERT INTO public.runbook_events VALUES (3, 1, '20260301-aa8a62016ccf', 1772416835.098933, 'attempt', '2026-03-01', '2', '{"output": "export", "error": "PermissionError: denied"}');
INSERT INTO public.runbook_events VALUES (4, 1, '20260301-aa8a62016ccf', 1772416909.953166, 'attempt', '2026-03-01', '2', '{"output": "export", "error": "PermissionError: denied"}');
INSERT INTO public.runbook_events VALUES (5, 1, '20260302-4198ed5bcb9c', 1772503200, 'attempt', '2026-03-01', '2', '{"output": "export", "error": "PermissionError: denied"}');
INSERT INTO public.runbook_events VALUES (6, 1, '20260302-4198ed5bcb9c', 1772503200, 'attempt', '2026-03-01', '3', '{"output": "export", "error": "NeedsHuman: needs a bucket from support (the CRM)"}');
INSERT INTO public.runbook_events VALUES (7, 1, '20260302-4198ed5bcb9c', 1772503200, 'attempt', '2026-03-02', '2', '{"output": "export", "error": "PermissionError: denied"}');
INSERT INTO public.runbook_events VALUES (8, 1, '20260302-4198ed5bcb9c', 1772503200, 'attempt', '2026-03-02', '3', '{"output": "export", "error": "NeedsHuman: needs a bucket from support (the CRM)"}');
INSERT INTO public.runbook_events VALUES (9, 1, '20260302-4198ed5bcb9c', 1772503233.930611, 'attempt', '2026-03-01', '2', '{"output": "export", "error": "PermissionError: denied"}');
INSERT INTO public.runbook_events VALUES (10, 1, '20260302-4198ed5bcb9c', 1772503233.930611, 'attempt', '2026-03-02', '2', '{"output": "export", "error": "PermissionError: denied"}');
INSERT INTO public.runbook_events VALUES (11, 1, '20260302-4198ed5bcb9c', 1772503297.311749, 'attempt', '2026-03-01', '2', '{"output": "export", "error": "PermissionError: denied"}');
INSERT INTO public.runbook_events VALUES (12, 1, '20260302-4198ed5bcb9c', 1772503297.311749, 'attempt', '2026-03-02', '2', '{"output": "export", "error": "PermissionError: denied"}');
INSERT INTO public.runbook_events VALUES (13, 1, '20260303-1dc2329b69d4', 1772589600, 'attempt', '2026-03-01', '2', '{"output": "export", "error": "PermissionError: denied"}');
INSERT INTO public.runbook_events VALUES (14, 1, '20260303-1dc2329b69d4', 1772589600, 'attempt', '2026-03-02', '2', '{"output": "export", "error": "PermissionError: denied"}');
INSERT INTO public.runbook_events VALUES (15, 1, '20260303-1dc2329b69d4', 1772589600, 'attempt', '2026-03-01', '3', '{"output": "export", "error": "NeedsHuman: needs a bucket from support (the CRM)"}');
INSERT INTO public.runbook_events VALUES (16, 1, '20260303-1dc2329b69d4', 1772589600, 'attempt', '2026-03-02', '3', '{"output": "export", "error": "NeedsHuman: needs a bucket from support (the CRM)"}');
INSERT INTO public.runbook_events VALUES (17, 1, '20260303-1dc2329b69d4', 1772589600, 'attempt', '2026-03-03', '2', '{"output": "export", "error": "PermissionError: denied"}');
INSERT INTO public.runbook_events VALUES (18, 1, '20260303-1dc2329b69d4', 1772589600, 'attempt', '2026-03-03', '3', '{"output": "export", "error": "NeedsHuman: needs a bucket from support (the CRM)"}');
INSERT INTO public.runbook_events VALUES (19, 1, '20260303-1dc2329b69d4', 1772589636.526625, 'attempt', '2026-03-01', '2', '{"output": "export", "error": "PermissionError: denied"}');
INSERT INTO public.runbook_events VALUES (20, 1, '20260303-1dc2329b69d4', 1772589636.526625, 'attempt', '2026-03-02', '2', '{"output": "export", "error": "PermissionError: denied"}');
INSERT INTO public.runbook_events VALUES (21, 1, '20260303-1dc2329b69d4', 1772589636.526625, 'attempt', '2026-03-03', '2', '{"output": "export", "error": "PermissionError: denied"}');
INSERT INTO public.runbook_events VALUES (22, 1, '20260303-1dc2329b69d4', 1772589702.96203, 'attempt', '2026-03-01', '2', '{"output": "export", "error": "PermissionError: denied"}');
INSERT INTO public.runbook_events VALUES (23, 1, '20260303-1dc2329b69d4', 1772589702.96203, 'attempt', '2026-03-02', '2', '{"output": "export", "error": "PermissionError: denied"}');
INSERT INTO public.runbook_events VALUES (24, 1, '20260303-1dc2329b69d4', 1772589702.96203, 'attempt', '2026-03-03', '2', '{"output": "export", "error": "PermissionError: denied"}');
INSERT INTO public.runbook_events VALUES (25, 1, '20260303-1dc2329b69d4', 1772589702.96203, 'quarantine', '2026-03-01', '2', '{"output": "export"}');
INSERT INTO public.runbook_events VALUES (26, 1, '20260303-1dc2329b69d4', 1772589702.96203, 'quarantine', '2026-03-02', '2', '{"all_dates": true}');
INSERT INTO public.runbook_events VALUES (27, 1, '20260303-1dc2329b69d4', 1772589702.96203, 'quarantine', '2026-03-03', '2', '{"all_dates": true}');
INSERT INTO public.runbook_events VALUES (28, 1, '', 1772589702.96203, 'action', '2026-03-01', '3', '{"action": "write-off", "who": "on-call", "why": "no data for that day", "delivered": null}');
INSERT INTO public.runbook_events VALUES (29, 1, '20260304-10a7278a1cb7', 1772676000, 'attempt', '2026-03-02', '3', '{"output": "export", "error": "NeedsHuman: needs a bucket from support (the CRM)"}');
INSERT INTO public.runbook_events VALUES (30, 1, '20260304-10a7278a1cb7', 1772676000, 'attempt', '2026-03-03', '3', '{"output": "export", "error": "NeedsHuman: needs a bucket from support (the CRM)"}');
INSERT INTO public.runbook_events VALUES (31, 1, '20260304-10a7278a1cb7', 1772676000, 'attempt', '2026-03-04', '3', '{"output": "export", "error": "NeedsHuman: needs a bucket from support (the CRM)"}');
INSERT INTO public.runbook_events VALUES (32, 1, '20260304-10a7278a1cb7', 1772676000, 'attempt', '2026-03-04', '4', '{"output": "export", "error": "AbortRun: half a migration"}');
INSERT INTO public.runbook_events VALUES (33, 2, '20260304-132eee7f8243', 1772676000, 'attempt', '-', '2', '{"output": "export", "error": "PermissionError: denied"}');
INSERT INTO public.runbook_events VALUES (34, 2, '20260304-132eee7f8243', 1772676000, 'attempt', '-', '3', '{"output": "export", "error": "NeedsHuman: needs a bucket from support (the CRM)"}');
INSERT INTO public.runbook_flags VALUES (1, 'quarantined', '2', 'export', '20260303-1dc2329b69d4', 'PermissionError:ca005986a843
PermissionError: denied');
INSERT INTO public.runbook_items VALUES (1, '2026-03-01', '1', 0, 0, false, '20260301-aa8a62016ccf', NULL, 1772416800, NULL, NULL, NULL, NULL, NULL, '[{"export":null,"write_back":null}]');
INSERT INTO public.runbook_items VALUES (1, '2026-03-01', '4', 0, 0, false, '20260301-aa8a62016ccf', NULL, 1772416800, NULL, NULL, NULL, NULL, NULL, '[{"export":null,"write_back":null}]');
INSERT INTO public.runbook_items VALUES (1, '2026-03-01', 'a%7C%00名', 0, 0, false, '20260301-aa8a62016ccf', NULL, 1772416800, NULL, NULL, NULL, NULL, NULL, '[{"export":null,"write_back":null}]');
INSERT INTO public.runbook_items VALUES (1, '2026-03-03', '1', 0, 0, false, '20260303-1dc2329b69d4', NULL, 1772589600, NULL, NULL, NULL, NULL, NULL, '[{"export":null,"write_back":null}]');
INSERT INTO public.runbook_items VALUES (1, '2026-03-02', '1', 0, 0, false, '20260302-4198ed5bcb9c', NULL, 1772503200, NULL, NULL, NULL, NULL, NULL, '[{"export":null,"write_back":null}]');
INSERT INTO public.runbook_items VALUES (1, '2026-03-02', '4', 0, 0, false, '20260302-4198ed5bcb9c', NULL, 1772503200, NULL, NULL, NULL, NULL, NULL, '[{"export":null,"write_back":null}]');
INSERT INTO public.runbook_items VALUES (1, '2026-03-02', 'a%7C%00名', 0, 0, false, '20260302-4198ed5bcb9c', NULL, 1772503200, NULL, NULL, NULL, NULL, NULL, '[{"export":null,"write_back":null}]');
INSERT INTO public.runbook_items VALUES (1, '2026-03-04', '1', 0, 0, false, '20260304-10a7278a1cb7', NULL, 1772676000, NULL, NULL, NULL, NULL, NULL, '[{"export":null,"write_back":null}]');
INSERT INTO public.runbook_items VALUES (1, '2026-03-04', '3', 1, 1, true, '20260304-10a7278a1cb7', NULL, NULL, 'needs human', '20260304-10a7278a1cb7', 1772676000, 4, 1772676000, '[{}, {"export": {"reason": "needs human", "skip": {"kind": "needs human", "what": "a bucket", "owner": "support", "where": "the CRM"}, "run_id": "20260304-10a7278a1cb7", "errors": ["NeedsHuman: needs a bucket from support (the CRM)"], "signature": "NeedsHuman:2a767b807ed7", "attempts": 1, "blameless": true, "failed_runs": 1}}]');
INSERT INTO public.runbook_items VALUES (1, '2026-03-03', '4', 0, 0, false, '20260303-1dc2329b69d4', NULL, 1772589600, NULL, NULL, NULL, NULL, NULL, '[{"export":null,"write_back":null}]');
INSERT INTO public.runbook_items VALUES (1, '2026-03-03', 'a%7C%00名', 0, 0, false, '20260303-1dc2329b69d4', NULL, 1772589600, NULL, NULL, NULL, NULL, NULL, '[{"export":null,"write_back":null}]');
INSERT INTO public.runbook_items VALUES (1, '2026-03-01', '3', 5, 0, false, '20260303-1dc2329b69d4', NULL, NULL, 'needs human', '20260301-aa8a62016ccf', 1772416800, 1, 1772589600, '[{}, {"export": {"hold": "written off"}, "write_back": {"hold": "written off"}}]');
INSERT INTO public.runbook_items VALUES (1, '2026-03-01', '2', 2, 2, true, '20260303-1dc2329b69d4', NULL, NULL, 'repeated failure', '20260301-aa8a62016ccf', 1772416800, 1, 1772589600, '[{}, {"export": {"reason": "repeated failure", "hold": "quarantined", "run_id": "20260303-1dc2329b69d4", "failure_class": "B", "question": "the harm is confined to this item", "errors": ["PermissionError: denied", "PermissionError: denied", "PermissionError: denied"], "signature": "PermissionError:ca005986a843", "attempts": 3, "failed_runs": 3, "strikes": ["PermissionError:ca005986a843", "PermissionError:ca005986a843", "PermissionError:ca005986a843"], "struck_at": 1772589600.0, "struck_in": "2026-03-03"}}]');
INSERT INTO public.runbook_items VALUES (1, '2026-03-02', '2', 2, 2, true, '20260303-1dc2329b69d4', NULL, NULL, 'repeated failure', '20260302-4198ed5bcb9c', 1772503200, 2, 1772589600, '[{}, {"export": {"reason": "repeated failure", "hold": "quarantined", "run_id": "20260303-1dc2329b69d4", "failure_class": "B", "question": "the harm is confined to this item", "errors": ["PermissionError: denied", "PermissionError: denied", "PermissionError: denied"], "signature": "PermissionError:ca005986a843", "attempts": 3, "failed_runs": 2, "strikes": ["PermissionError:ca005986a843", "PermissionError:ca005986a843"], "struck_at": 1772589600.0, "struck_in": "2026-03-03"}}]');
INSERT INTO public.runbook_items VALUES (1, '2026-03-03', '2', 2, 2, true, '20260303-1dc2329b69d4', NULL, NULL, 'repeated failure', '20260303-1dc2329b69d4', 1772589600, 3, 1772589600, '[{}, {"export": {"reason": "repeated failure", "hold": "quarantined", "run_id": "20260303-1dc2329b69d4", "failure_class": "B", "question": "the harm is confined to this item", "errors": ["PermissionError: denied", "PermissionError: denied", "PermissionError: denied"], "signature": "PermissionError:ca005986a843", "attempts": 3, "failed_runs": 1, "strikes": ["PermissionError:ca005986a843"], "struck_at": 1772589600.0, "struck_in": "2026-03-03"}}]');
INSERT INTO public.runbook_items VALUES (1, '2026-03-04', '2', 2, 2, true, '20260304-10a7278a1cb7', NULL, NULL, 'repeated failure', '20260304-10a7278a1cb7', 1772676000, 4, NULL, '[{}, {"export": {"reason": "repeated failure", "hold": "quarantined", "errors": ["PermissionError: denied"], "signature": "PermissionError:ca005986a843"}}]');
INSERT INTO public.runbook_items VALUES (1, '2026-03-02', '3', 1, 1, true, '20260304-10a7278a1cb7', NULL, NULL, 'needs human', '20260302-4198ed5bcb9c', 1772503200, 2, 1772676000, '[{}, {"export": {"reason": "needs human", "skip": {"kind": "needs human", "what": "a bucket", "owner": "support", "where": "the CRM"}, "run_id": "20260304-10a7278a1cb7", "errors": ["NeedsHuman: needs a bucket from support (the CRM)"], "signature": "NeedsHuman:2a767b807ed7", "attempts": 1, "blameless": true, "failed_runs": 3}}]');
INSERT INTO public.runbook_items VALUES (1, '2026-03-03', '3', 1, 1, true, '20260304-10a7278a1cb7', NULL, NULL, 'needs human', '20260303-1dc2329b69d4', 1772589600, 3, 1772676000, '[{}, {"export": {"reason": "needs human", "skip": {"kind": "needs human", "what": "a bucket", "owner": "support", "where": "the CRM"}, "run_id": "20260304-10a7278a1cb7", "errors": ["NeedsHuman: needs a bucket from support (the CRM)"], "signature": "NeedsHuman:2a767b807ed7", "attempts": 1, "blameless": true, "failed_runs": 2}}]');
INSERT INTO public.runbook_items VALUES (1, '2026-03-04', '4', 3, 1, true, '20260304-10a7278a1cb7', NULL, NULL, 'aborted', '20260304-10a7278a1cb7', 1772676000, 4, NULL, '[{}, {"export": {"reason": "aborted", "run_id": "20260304-10a7278a1cb7", "failure_class": "A", "question": "the job''s own rule says so", "errors": ["AbortRun: half a migration"], "signature": "AbortRun:dda16b4b8ebc", "retry": true}}]');
INSERT INTO public.runbook_items VALUES (1, '2026-03-04', 'a%7C%00名', 3, 1, false, '20260304-10a7278a1cb7', NULL, NULL, 'aborted', '20260304-10a7278a1cb7', 1772676000, 4, NULL, '');
INSERT INTO public.runbook_items VALUES (2, '-', 'a%7C%00名', 3, 1, false, '20260304-132eee7f8243', NULL, NULL, NULL, NULL, NULL, NULL, NULL, '');
INSERT INTO public.runbook_items VALUES (2, '-', '1', 0, 0, false, '20260304-132eee7f8243', NULL, 1772676000, NULL, NULL, NULL, NULL, NULL, '[{"export":null}]');
INSERT INTO public.runbook_items VALUES (2, '-', '2', 1, 2, true, '20260304-132eee7f8243', NULL, NULL, 'outcome unknown', '20260304-132eee7f8243', 1772676000, 1, 1772676000, '[{}, {"export": {"reason": "outcome unknown", "hold": "unknown", "run_id": "20260304-132eee7f8243", "failure_class": "B", "question": "the harm is confined to this item", "errors": ["PermissionError: denied"], "signature": "PermissionError:ca005986a843", "attempts": 1, "failed_runs": 1}}]');
INSERT INTO public.runbook_items VALUES (2, '-', '3', 1, 1, true, '20260304-132eee7f8243', NULL, NULL, 'needs human', '20260304-132eee7f8243', 1772676000, 1, 1772676000, '[{}, {"export": {"reason": "needs human", "skip": {"kind": "needs human", "what": "a bucket", "owner": "support", "where": "the CRM"}, "run_id": "20260304-132eee7f8243", "errors": ["NeedsHuman: needs a bucket from support (the CRM)"], "signature": "NeedsHuman:2a767b807ed7", "attempts": 1, "blameless": true, "failed_runs": 1}}]');
INSERT INTO public.runbook_items VALUES (2, '-', '4', 3, 1, true, '20260304-132eee7f8243', NULL, NULL, NULL, NULL, NULL, NULL, NULL, '[{}, {"export": {"calling": true}}]');
INSERT INTO public.runbook_jobs VALUES (1, 'usage', 1772416800, '{"owner": "data-platform", "version": 1, "source": null, "schedule": "0 2 * * *", "queue": false, "constants": {}, "dependencies": [], "gates": [], "steps": [{"name": "export", "version": 1, "tag": "export", "follow_up": false, "required": false, "protection": "checked", "needs": []}, {"name": "write_back", "version": 1, "tag": "write_back", "follow_up": true, "required": false, "protection": "idempotent", "needs": ["export"]}], "options": {"export": {"cheap": false, "keeps": null}, "write_back": {"cheap": false, "keeps": null}}}', '{"owner": "data-platform", "version": 1, "source": null, "schedule": "0 2 * * *", "queue": false, "constants": {}, "dependencies": [], "gates": [], "steps": [{"name": "export", "version": 1, "tag": "export", "follow_up": false, "required": false, "protection": "checked", "needs": []}, {"name": "write_back", "version": 1, "tag": "write_back", "follow_up": true, "required": false, "protection": "idempotent", "needs": ["export"]}], "options": {"export": {"cheap": false, "keeps": null}, "write_back": {"cheap": false, "keeps": null}}}', '{"last_run": "20260304-10a7278a1cb7", "acted_on": false, "planned_through": 1772676000.0, "tick": 4, "tick_at": 1772676000.0, "tick_period": "2026-03-04", "doubt": null, "doubtful_runs": [], "careful": false, "fruitless_runs": 0, "forced_reconciles": 0, "suspended": null, "suspended_at": null, "broken_steps": {}, "runs_since_maintenance": 4, "maintained_at": null, "test_alert_at": null, "maintained_through": ""}');
INSERT INTO public.runbook_jobs VALUES (2, 'mail', 1772676000, '{"owner": "data-platform", "version": 1, "source": null, "schedule": "0 2 * * *", "queue": true, "constants": {}, "dependencies": [], "gates": [], "steps": [{"name": "export", "version": 1, "tag": "export", "follow_up": false, "required": false, "protection": "unchecked", "needs": []}], "options": {"export": {"cheap": false, "keeps": null}}}', '{"owner": "data-platform", "version": 1, "source": null, "schedule": "0 2 * * *", "queue": true, "constants": {}, "dependencies": [], "gates": [], "steps": [{"name": "export", "version": 1, "tag": "export", "follow_up": false, "required": false, "protection": "unchecked", "needs": []}], "options": {"export": {"cheap": false, "keeps": null}}}', '{"last_run": "20260304-132eee7f8243", "acted_on": false, "planned_through": 1772676000.0, "tick": 1, "tick_at": 1772676000.0, "tick_period": "2026-03-04", "doubt": null, "doubtful_runs": [], "careful": false, "fruitless_runs": 0, "forced_reconciles": 0, "suspended": null, "suspended_at": null, "broken_steps": {}, "runs_since_maintenance": 0, "maintained_at": null, "test_alert_at": null, "maintained_through": ""}');
INSERT INTO public.runbook_leases VALUES ('job:usage', 10, 0, 1, '20260304-10a7278a1cb7', 1772676000, 0, 0, false);
INSERT INTO public.runbook_leases VALUES ('job:mail', 1, 0, 2, '20260304-132eee7f8243', 1772676000, 1772676060, 0, false);
INSERT INTO public.runbook_periods VALUES (1, '2026-03-01', 1772330400, 1772416800, 'listed', '20260301-aa8a62016ccf', 'export write_back', NULL, '{"done": 3, "skipped": 1, "quarantined": 1, "owed": 0, "queued": 0}', 1772416800, 0, 0);
INSERT INTO public.runbook_periods VALUES (1, '2026-03-02', 1772416800, 1772503200, 'listed', '20260302-4198ed5bcb9c', 'export write_back', NULL, '{"done": 3, "skipped": 1, "quarantined": 1, "owed": 0, "queued": 0}', 1772503200, 0, 0);
INSERT INTO public.runbook_periods VALUES (1, '2026-03-03', 1772503200, 1772589600, 'listed', '20260303-1dc2329b69d4', 'export write_back', NULL, '{"done": 3, "skipped": 1, "quarantined": 1, "owed": 0, "queued": 0}', 1772589600, 0, 0);
INSERT INTO public.runbook_periods VALUES (1, '2026-03-04', 1772589600, 1772676000, 'listed', '20260304-10a7278a1cb7', 'export write_back', NULL, '{"done": 1, "skipped": 1, "quarantined": 1, "owed": 2, "queued": 0}', 1772676000, 0, 0);
INSERT INTO public.runbook_reports VALUES ('20260301-aa8a62016ccf', '{"format": 1, "run_id": "20260301-aa8a62016ccf", "job": "usage", "owner": "data-platform", "version": 1, "status": "partial", "cause": null, "business_date": "2026-03-01", "interval_start": "2026-03-01T02:00:00+00:00", "interval_end": "2026-03-02T02:00:00+00:00", "started_at": "2026-03-02T02:00:00+00:00", "finished_at": "2026-03-02T02:01:49.953166+00:00", "display_timezone": "UTC", "backfill": false, "passes": 3, "counts": {"done": 3, "skipped": 2, "quarantined": 0, "owed": 0, "queued": 0}, "delivered": 3, "other_dates": [], "checks": [{"name": "ledger", "required": true, "error": null}, {"name": "clock", "required": true, "error": null}], "failures": [{"item": "2", "business_date": "2026-03-01", "output": "export", "failure_class": "B", "question": "the harm is confined to this item", "errors": ["PermissionError: denied", "PermissionError: denied", "PermissionError: denied"], "signature": "PermissionError:ca005986a843"}], "debts": [{"item": "2", "business_date": "2026-03-01", "outputs": ["export", "write_back"], "last_step": "gated", "reason": "repeated failure", "evidence": "PermissionError: denied", "skip": {"kind": "repeated failure", "operation": "export", "errors": ["PermissionError: denied", "PermissionError: denied", "PermissionError: denied"]}, "incurred_by": "20260301-aa8a62016ccf", "incurred_at": "2026-03-02T02:00:00+00:00", "age": 0, "escalated": false, "held": false}, {"item": "3", "business_date": "2026-03-01", "outputs": ["export", "write_back"], "last_step": "gated", "reason": "needs human", "evidence": "NeedsHuman: needs a bucket from support (the CRM)", "skip": {"kind": "needs human", "what": "a bucket", "owner": "support", "where": "the CRM"}, "incurred_by": "20260301-aa8a62016ccf", "incurred_at": "2026-03-02T02:00:00+00:00", "age": 0, "escalated": false, "held": false}], "held": [], "blockers": [{"kind": "needs human", "item": "3", "business_date": "2026-03-01", "output": "export", "what": "a bucket", "owner": "support", "where": "the CRM", "fix": "# in the job''s engine, run it again"}], "violations": [], "warnings": [], "repairs": [], "repaid": [], "deliveries": [{"item": "1", "business_date": "2026-03-01", "locations": {"export": null, "write_back": null}}, {"item": "4", "business_date": "2026-03-01", "locations": {"export": null, "write_back": null}}, {"item": "a|\u0000\u540d", "business_date": "2026-03-01", "locations": {"export": null, "write_back": null}}], "omitted": {}, "next": "Repay 2 owed items, then new work.", "rerun": "# in the job''s engine, run it again", "ledger": "postgresql+psycopg://postgres@127.0.0.1:33677/test_1"}');
INSERT INTO public.runbook_reports VALUES ('20260302-4198ed5bcb9c', '{"format": 1, "run_id": "20260302-4198ed5bcb9c", "job": "usage", "owner": "data-platform", "version": 1, "status": "partial", "cause": null, "business_date": "2026-03-02", "interval_start": "2026-03-02T02:00:00+00:00", "interval_end": "2026-03-03T02:00:00+00:00", "started_at": "2026-03-03T02:00:00+00:00", "finished_at": "2026-03-03T02:01:37.311749+00:00", "display_timezone": "UTC", "backfill": false, "passes": 3, "counts": {"done": 3, "skipped": 2, "quarantined": 0, "owed": 0, "queued": 0}, "delivered": 3, "other_dates": [{"business_date": "2026-03-01", "counts": {"done": 3, "skipped": 2, "quarantined": 0, "owed": 0, "queued": 0}, "delivered": 0}], "checks": [{"name": "ledger", "required": true, "error": null}, {"name": "clock", "required": true, "error": null}], "failures": [{"item": "2", "business_date": "2026-03-01", "output": "export", "failure_class": "B", "question": "the harm is confined to this item", "errors": ["PermissionError: denied", "PermissionError: denied", "PermissionError: denied"], "signature": "PermissionError:ca005986a843"}, {"item": "2", "business_date": "2026-03-02", "output": "export", "failure_class": "B", "question": "the harm is confined to this item", "errors": ["PermissionError: denied", "PermissionError: denied", "PermissionError: denied"], "signature": "PermissionError:ca005986a843"}], "debts": [{"item": "2", "business_date": "2026-03-01", "outputs": ["export", "write_back"], "last_step": "gated", "reason": "repeated failure", "evidence": "PermissionError: denied", "skip": {"kind": "repeated failure", "operation": "export", "errors": ["PermissionError: denied", "PermissionError: denied", "PermissionError: denied"]}, "incurred_by": "20260301-aa8a62016ccf", "incurred_at": "2026-03-02T02:00:00+00:00", "age": 1, "escalated": false, "held": false}, {"item": "3", "business_date": "2026-03-01", "outputs": ["export", "write_back"], "last_step": "gated", "reason": "needs human", "evidence": "NeedsHuman: needs a bucket from support (the CRM)", "skip": {"kind": "needs human", "what": "a bucket", "owner": "support", "where": "the CRM"}, "incurred_by": "20260301-aa8a62016ccf", "incurred_at": "2026-03-02T02:00:00+00:00", "age": 1, "escalated": false, "held": false}, {"item": "2", "business_date": "2026-03-02", "outputs": ["export", "write_back"], "last_step": "gated", "reason": "repeated failure", "evidence": "PermissionError: denied", "skip": {"kind": "repeated failure", "operation": "export", "errors": ["PermissionError: denied", "PermissionError: denied", "PermissionError: denied"]}, "incurred_by": "20260302-4198ed5bcb9c", "incurred_at": "2026-03-03T02:00:00+00:00", "age": 0, "escalated": false, "held": false}, {"item": "3", "business_date": "2026-03-02", "outputs": ["export", "write_back"], "last_step": "gated", "reason": "needs human", "evidence": "NeedsHuman: needs a bucket from support (the CRM)", "skip": {"kind": "needs human", "what": "a bucket", "owner": "support", "where": "the CRM"}, "incurred_by": "20260302-4198ed5bcb9c", "incurred_at": "2026-03-03T02:00:00+00:00", "age": 0, "escalated": false, "held": false}], "held": [], "blockers": [{"kind": "needs human", "item": "3", "business_date": "2026-03-01", "output": "export", "what": "a bucket", "owner": "support", "where": "the CRM", "fix": "# in the job''s engine, run it again"}, {"kind": "needs human", "item": "3", "business_date": "2026-03-02", "output": "export", "what": "a bucket", "owner": "support", "where": "the CRM", "fix": "# in the job''s engine, run it again"}], "violations": [], "warnings": [], "repairs": [], "repaid": [], "deliveries": [{"item": "1", "business_date": "2026-03-02", "locations": {"export": null, "write_back": null}}, {"item": "4", "business_date": "2026-03-02", "locations": {"export": null, "write_back": null}}, {"item": "a|\u0000\u540d", "business_date": "2026-03-02", "locations": {"export": null, "write_back": null}}], "omitted": {}, "next": "Repay 4 owed items, then new work.", "rerun": "# in the job''s engine, run it again", "ledger": "postgresql+psycopg://postgres@127.0.0.1:33677/test_1"}');
INSERT INTO public.runbook_reports VALUES ('20260303-1dc2329b69d4', '{"format": 1, "run_id": "20260303-1dc2329b69d4", "job": "usage", "owner": "data-platform", "version": 1, "status": "partial", "cause": null, "business_date": "2026-03-03", "interval_start": "2026-03-03T02:00:00+00:00", "interval_end": "2026-03-04T02:00:00+00:00", "started_at": "2026-03-04T02:00:00+00:00", "finished_at": "2026-03-04T02:01:42.962030+00:00", "display_timezone": "UTC", "backfill": false, "passes": 3, "counts": {"done": 3, "skipped": 1, "quarantined": 1, "owed": 0, "queued": 0}, "delivered": 3, "other_dates": [{"business_date": "2026-03-01", "counts": {"done": 3, "skipped": 1, "quarantined": 1, "owed": 0, "queued": 0}, "delivered": 0}, {"business_date": "2026-03-02", "counts": {"done": 3, "skipped": 1, "quarantined": 1, "owed": 0, "queued": 0}, "delivered": 0}], "checks": [{"name": "ledger", "required": true, "error": null}, {"name": "clock", "required": true, "error": null}], "failures": [{"item": "2", "business_date": "2026-03-01", "output": "export", "failure_class": "B", "question": "the harm is confined to this item", "errors": ["PermissionError: denied", "PermissionError: denied", "PermissionError: denied"], "signature": "PermissionError:ca005986a843"}, {"item": "2", "business_date": "2026-03-02", "output": "export", "failure_class": "B", "question": "the harm is confined to this item", "errors": ["PermissionError: denied", "PermissionError: denied", "PermissionError: denied"], "signature": "PermissionError:ca005986a843"}, {"item": "2", "business_date": "2026-03-03", "output": "export", "failure_class": "B", "question": "the harm is confined to this item", "errors": ["PermissionError: denied", "PermissionError: denied", "PermissionError: denied"], "signature": "PermissionError:ca005986a843"}], "debts": [{"item": "2", "business_date": "2026-03-01", "outputs": ["export", "write_back"], "last_step": "gated", "reason": "repeated failure", "evidence": "PermissionError: denied", "skip": {"kind": "repeated failure", "operation": "export", "errors": ["PermissionError: denied", "PermissionError: denied", "PermissionError: denied"]}, "incurred_by": "20260301-aa8a62016ccf", "incurred_at": "2026-03-02T02:00:00+00:00", "age": 2, "escalated": false, "held": true}, {"item": "3", "business_date": "2026-03-01", "outputs": ["export", "write_back"], "last_step": "gated", "reason": "needs human", "evidence": "NeedsHuman: needs a bucket from support (the CRM)", "skip": {"kind": "needs human", "what": "a bucket", "owner": "support", "where": "the CRM"}, "incurred_by": "20260301-aa8a62016ccf", "incurred_at": "2026-03-02T02:00:00+00:00", "age": 2, "escalated": false, "held": false}, {"item": "2", "business_date": "2026-03-02", "outputs": ["export", "write_back"], "last_step": "gated", "reason": "repeated failure", "evidence": "PermissionError: denied", "skip": {"kind": "repeated failure", "operation": "export", "errors": ["PermissionError: denied", "PermissionError: denied", "PermissionError: denied"]}, "incurred_by": "20260302-4198ed5bcb9c", "incurred_at": "2026-03-03T02:00:00+00:00", "age": 1, "escalated": false, "held": true}, {"item": "3", "business_date": "2026-03-02", "outputs": ["export", "write_back"], "last_step": "gated", "reason": "needs human", "evidence": "NeedsHuman: needs a bucket from support (the CRM)", "skip": {"kind": "needs human", "what": "a bucket", "owner": "support", "where": "the CRM"}, "incurred_by": "20260302-4198ed5bcb9c", "incurred_at": "2026-03-03T02:00:00+00:00", "age": 1, "escalated": false, "held": false}, {"item": "2", "business_date": "2026-03-03", "outputs": ["export", "write_back"], "last_step": "gated", "reason": "repeated failure", "evidence": "PermissionError: denied", "skip": {"kind": "repeated failure", "operation": "export", "errors": ["PermissionError: denied", "PermissionError: denied", "PermissionError: denied"]}, "incurred_by": "20260303-1dc2329b69d4", "incurred_at": "2026-03-04T02:00:00+00:00", "age": 0, "escalated": false, "held": true}, {"item": "3", "business_date": "2026-03-03", "outputs": ["export", "write_back"], "last_step": "gated", "reason": "needs human", "evidence": "NeedsHuman: needs a bucket from support (the CRM)", "skip": {"kind": "needs human", "what": "a bucket", "owner": "support", "where": "the CRM"}, "incurred_by": "20260303-1dc2329b69d4", "incurred_at": "2026-03-04T02:00:00+00:00", "age": 0, "escalated": false, "held": false}], "held": [{"item": "2", "business_date": "2026-03-01", "output": "export", "strikes": 3, "error": "PermissionError: denied", "signature": "PermissionError:ca005986a843", "fix": "runbook release usage 2 --why ''...''"}, {"item": "2", "business_date": "2026-03-02", "output": "export", "strikes": 2, "error": "PermissionError: denied", "signature": "PermissionError:ca005986a843", "fix": "runbook release usage 2 --why ''...''"}, {"item": "2", "business_date": "2026-03-03", "output": "export", "strikes": 1, "error": "PermissionError: denied", "signature": "PermissionError:ca005986a843", "fix": "runbook release usage 2 --why ''...''"}], "blockers": [{"kind": "needs human", "item": "3", "business_date": "2026-03-01", "output": "export", "what": "a bucket", "owner": "support", "where": "the CRM", "fix": "# in the job''s engine, run it again"}, {"kind": "needs human", "item": "3", "business_date": "2026-03-02", "output": "export", "what": "a bucket", "owner": "support", "where": "the CRM", "fix": "# in the job''s engine, run it again"}, {"kind": "needs human", "item": "3", "business_date": "2026-03-03", "output": "export", "what": "a bucket", "owner": "support", "where": "the CRM", "fix": "# in the job''s engine, run it again"}], "violations": [], "warnings": [], "repairs": [], "repaid": [], "deliveries": [{"item": "1", "business_date": "2026-03-03", "locations": {"export": null, "write_back": null}}, {"item": "4", "business_date": "2026-03-03", "locations": {"export": null, "write_back": null}}, {"item": "a|\u0000\u540d", "business_date": "2026-03-03", "locations": {"export": null, "write_back": null}}], "omitted": {}, "next": "Repay 3 owed items, then new work.", "rerun": "# in the job''s engine, run it again", "ledger": "postgresql+psycopg://postgres@127.0.0.1:33677/test_1"}');
INSERT INTO public.runbook_reports VALUES ('20260304-10a7278a1cb7', '{"format": 1, "run_id": "20260304-10a7278a1cb7", "job": "usage", "owner": "data-platform", "version": 1, "status": "aborted", "cause": "export failed for item 4: AbortRun: half a migration", "business_date": "2026-03-04", "interval_start": "2026-03-04T02:00:00+00:00", "interval_end": "2026-03-05T02:00:00+00:00", "started_at": "2026-03-05T02:00:00+00:00", "finished_at": "2026-03-05T02:00:00+00:00", "display_timezone": "UTC", "backfill": false, "passes": 1, "counts": {"done": 1, "skipped": 1, "quarantined": 1, "owed": 2, "queued": 0}, "delivered": 1, "other_dates": [{"business_date": "2026-03-01", "counts": {"done": 3, "skipped": 1, "quarantined": 1, "owed": 0, "queued": 0}, "delivered": 0}, {"business_date": "2026-03-02", "counts": {"done": 3, "skipped": 1, "quarantined": 1, "owed": 0, "queued": 0}, "delivered": 0}, {"business_date": "2026-03-03", "counts": {"done": 3, "skipped": 1, "quarantined": 1, "owed": 0, "queued": 0}, "delivered": 0}], "checks": [{"name": "ledger", "required": true, "error": null}, {"name": "clock", "required": true, "error": null}], "failures": [{"item": "4", "business_date": "2026-03-04", "output": "export", "failure_class": "A", "question": "the job''s own rule says so", "errors": ["AbortRun: half a migration"], "signature": "AbortRun:dda16b4b8ebc"}], "debts": [{"item": "2", "business_date": "2026-03-01", "outputs": ["export", "write_back"], "last_step": "gated", "reason": "repeated failure", "evidence": "PermissionError: denied", "skip": {"kind": "repeated failure", "operation": "export", "errors": ["PermissionError: denied", "PermissionError: denied", "PermissionError: denied"]}, "incurred_by": "20260301-aa8a62016ccf", "incurred_at": "2026-03-02T02:00:00+00:00", "age": 3, "escalated": false, "held": true}, {"item": "2", "business_date": "2026-03-02", "outputs": ["export", "write_back"], "last_step": "gated", "reason": "repeated failure", "evidence": "PermissionError: denied", "skip": {"kind": "repeated failure", "operation": "export", "errors": ["PermissionError: denied", "PermissionError: denied", "PermissionError: denied"]}, "incurred_by": "20260302-4198ed5bcb9c", "incurred_at": "2026-03-03T02:00:00+00:00", "age": 2, "escalated": false, "held": true}, {"item": "3", "business_date": "2026-03-02", "outputs": ["export", "write_back"], "last_step": "gated", "reason": "needs human", "evidence": "NeedsHuman: needs a bucket from support (the CRM)", "skip": {"kind": "needs human", "what": "a bucket", "owner": "support", "where": "the CRM"}, "incurred_by": "20260302-4198ed5bcb9c", "incurred_at": "2026-03-03T02:00:00+00:00", "age": 2, "escalated": false, "held": false}, {"item": "2", "business_date": "2026-03-03", "outputs": ["export", "write_back"], "last_step": "gated", "reason": "repeated failure", "evidence": "PermissionError: denied", "skip": {"kind": "repeated failure", "operation": "export", "errors": ["PermissionError: denied", "PermissionError: denied", "PermissionError: denied"]}, "incurred_by": "20260303-1dc2329b69d4", "incurred_at": "2026-03-04T02:00:00+00:00", "age": 1, "escalated": false, "held": true}, {"item": "3", "business_date": "2026-03-03", "outputs": ["export", "write_back"], "last_step": "gated", "reason": "needs human", "evidence": "NeedsHuman: needs a bucket from support (the CRM)", "skip": {"kind": "needs human", "what": "a bucket", "owner": "support", "where": "the CRM"}, "incurred_by": "20260303-1dc2329b69d4", "incurred_at": "2026-03-04T02:00:00+00:00", "age": 1, "escalated": false, "held": false}, {"item": "2", "business_date": "2026-03-04", "outputs": ["export", "write_back"], "last_step": "gated", "reason": "repeated failure", "evidence": "PermissionError: denied", "skip": {"kind": "repeated failure", "operation": "export", "errors": ["PermissionError: denied"]}, "incurred_by": "20260304-10a7278a1cb7", "incurred_at": "2026-03-05T02:00:00+00:00", "age": 0, "escalated": false, "held": true}, {"item": "3", "business_date": "2026-03-04", "outputs": ["export", "write_back"], "last_step": "gated", "reason": "needs human", "evidence": "NeedsHuman: needs a bucket from support (the CRM)", "skip": {"kind": "needs human", "what": "a bucket", "owner": "support", "where": "the CRM"}, "incurred_by": "20260304-10a7278a1cb7", "incurred_at": "2026-03-05T02:00:00+00:00", "age": 0, "escalated": false, "held": false}, {"item": "4", "business_date": "2026-03-04", "outputs": ["export", "write_back"], "last_step": "gated", "reason": "aborted", "evidence": "AbortRun: half a migration", "skip": null, "incurred_by": "20260304-10a7278a1cb7", "incurred_at": "2026-03-05T02:00:00+00:00", "age": 0, "escalated": false, "held": false}, {"item": "a|\u0000\u540d", "business_date": "2026-03-04", "outputs": ["export", "write_back"], "last_step": "selected", "reason": "aborted", "evidence": "export failed for item 4: AbortRun: half a migration", "skip": null, "incurred_by": "20260304-10a7278a1cb7", "incurred_at": "2026-03-05T02:00:00+00:00", "age": 0, "escalated": false, "held": false}], "held": [{"item": "2", "business_date": "2026-03-01", "output": "export", "strikes": 3, "error": "PermissionError: denied", "signature": "PermissionError:ca005986a843", "fix": "runbook release usage 2 --why ''...''"}, {"item": "2", "business_date": "2026-03-02", "output": "export", "strikes": 2, "error": "PermissionError: denied", "signature": "PermissionError:ca005986a843", "fix": "runbook release usage 2 --why ''...''"}, {"item": "2", "business_date": "2026-03-03", "output": "export", "strikes": 1, "error": "PermissionError: denied", "signature": "PermissionError:ca005986a843", "fix": "runbook release usage 2 --why ''...''"}, {"item": "2", "business_date": "2026-03-04", "output": "export", "strikes": 0, "error": "PermissionError: denied", "signature": "PermissionError:ca005986a843", "fix": "runbook release usage 2 --why ''...''"}], "blockers": [{"kind": "needs human", "item": "3", "business_date": "2026-03-02", "output": "export", "what": "a bucket", "owner": "support", "where": "the CRM", "fix": "# in the job''s engine, run it again"}, {"kind": "needs human", "item": "3", "business_date": "2026-03-03", "output": "export", "what": "a bucket", "owner": "support", "where": "the CRM", "fix": "# in the job''s engine, run it again"}, {"kind": "needs human", "item": "3", "business_date": "2026-03-04", "output": "export", "what": "a bucket", "owner": "support", "where": "the CRM", "fix": "# in the job''s engine, run it again"}], "violations": [], "warnings": [], "repairs": [], "repaid": [], "deliveries": [{"item": "1", "business_date": "2026-03-04", "locations": {"export": null, "write_back": null}}], "omitted": {}, "next": "Repay 5 owed items, then new work.", "rerun": "# in the job''s engine, run it again", "ledger": "postgresql+psycopg://postgres@127.0.0.1:33677/test_1"}');
INSERT INTO public.runbook_runs VALUES (21, '20260303-1dc2329b69d4', 1, 'f9267496979b4ab8acdfe2d36097e750', 'work', false, true, '2026-03-03', 1772503200, 1772589600, 1772589600, 1772589600, 1772589702.96203, 'partial', '{"done": 3, "skipped": 1, "quarantined": 1, "owed": 0, "queued": 0}', 6, NULL, NULL, '{"passes": 3, "in_pass": false, "crashed": false, "previous_run": "20260302-4198ed5bcb9c", "forced": false, "planned": 9, "labels": ["2026-03-01", "2026-03-02", "2026-03-03"], "bad_entries": {}, "over_budget": false, "worked_steps": ["export", "write_back"], "worked_items": 3, "broken_items": 0, "trials": 0, "repeats": 6, "minor_failures": {}, "probes": {}, "broken_steps": {}}');
INSERT INTO public.runbook_runs VALUES (11, '20260302-4198ed5bcb9c', 1, 'a37597aa99754cb2ab4c6d526d460653', 'work', false, true, '2026-03-02', 1772416800, 1772503200, 1772503200, 1772503200, 1772503297.311749, 'partial', '{"done": 3, "skipped": 2, "quarantined": 0, "owed": 0, "queued": 0}', 4, NULL, NULL, '{"passes": 3, "in_pass": false, "crashed": false, "previous_run": "20260301-aa8a62016ccf", "forced": false, "planned": 7, "labels": ["2026-03-01", "2026-03-02"], "bad_entries": {}, "over_budget": false, "worked_steps": ["export", "write_back"], "worked_items": 3, "broken_items": 0, "trials": 0, "repeats": 4, "minor_failures": {}, "probes": {}, "broken_steps": {}}');
INSERT INTO public.runbook_runs VALUES (1, '20260301-aa8a62016ccf', 1, 'd11cad246e794f2aa640b069a492d383', 'work', false, true, '2026-03-01', 1772330400, 1772416800, 1772416800, 1772416800, 1772416909.953166, 'partial', '{"done": 3, "skipped": 2, "quarantined": 0, "owed": 0, "queued": 0}', 2, NULL, NULL, '{"passes": 3, "in_pass": false, "crashed": false, "previous_run": null, "forced": false, "planned": 5, "labels": ["2026-03-01"], "bad_entries": {}, "over_budget": false, "worked_steps": ["export", "write_back"], "worked_items": 3, "broken_items": 1, "trials": 0, "repeats": 2, "minor_failures": {}, "probes": {}, "broken_steps": {}}');
INSERT INTO public.runbook_runs VALUES (31, '20260304-10a7278a1cb7', 1, '346127041a9347a79523287ad413a1c7', 'work', false, true, '2026-03-04', 1772589600, 1772676000, 1772676000, 1772676000, 1772676000, 'aborted', '{"done": 1, "skipped": 1, "quarantined": 1, "owed": 2, "queued": 0}', 9, 'export failed for item 4: AbortRun: half a migration', 'export failed for item 4: AbortRun: half a migration', '{"passes": 1, "in_pass": false, "crashed": false, "previous_run": "20260303-1dc2329b69d4", "forced": false, "planned": 6, "labels": ["2026-03-02", "2026-03-03", "2026-03-04"], "bad_entries": {}, "over_budget": false, "worked_steps": ["export", "write_back"], "worked_items": 1, "broken_items": 0, "trials": 0, "repeats": 0, "minor_failures": {}, "probes": {}, "broken_steps": {}}');
INSERT INTO public.runbook_runs VALUES (35, '20260304-132eee7f8243', 2, 'd24949b94dfb4d918b2b0d1c4e8ec159', 'work', false, true, '2026-03-04', 1772589600, 1772676000, 1772676000, 1772676000, NULL, NULL, NULL, NULL, NULL, NULL, '{"passes": 1, "in_pass": true, "crashed": false, "previous_run": null, "forced": false, "planned": 5, "labels": ["-"], "bad_entries": {}, "over_budget": false, "worked_steps": [], "worked_items": 0, "broken_items": 0, "trials": 0, "repeats": 0, "minor_failures": {}, "probes": {}, "broken_steps": {}}');
INSERT INTO public.runbook_version VALUES ('1');
SELECT pg_catalog.setval('public.runbook_actions_id_seq', 1, true);
SELECT pg_catalog.setval('public.runbook_events_id_seq', 34, true);
SELECT pg_catalog.setval('public.runbook_jobs_id_seq', 2, true);
SELECT pg_catalog.setval('public.runbook_runs_id_seq', 37, true);
ALTER TABLE ONLY public.runbook_actions
    ADD CONSTRAINT runbook_actions_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.runbook_claims
    ADD CONSTRAINT runbook_claims_pkey PRIMARY KEY (address);
ALTER TABLE ONLY public.runbook_cursors
    ADD CONSTRAINT runbook_cursors_pkey PRIMARY KEY (subject, route);
ALTER TABLE ONLY public.runbook_events
    ADD CONSTRAINT runbook_events_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.runbook_flags
    ADD CONSTRAINT runbook_flags_pkey PRIMARY KEY (job_id, kind, item, step);
ALTER TABLE ONLY public.runbook_items
    ADD CONSTRAINT runbook_items_pkey PRIMARY KEY (job_id, label, item);
ALTER TABLE ONLY public.runbook_jobs
    ADD CONSTRAINT runbook_jobs_name_key UNIQUE (name);
ALTER TABLE ONLY public.runbook_jobs
    ADD CONSTRAINT runbook_jobs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.runbook_leases
    ADD CONSTRAINT runbook_leases_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.runbook_periods
    ADD CONSTRAINT runbook_periods_pkey PRIMARY KEY (job_id, label);
ALTER TABLE ONLY public.runbook_reports
    ADD CONSTRAINT runbook_reports_pkey PRIMARY KEY (run_id);
ALTER TABLE ONLY public.runbook_runs
    ADD CONSTRAINT runbook_runs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.runbook_runs
    ADD CONSTRAINT runbook_runs_run_id_key UNIQUE (run_id);
ALTER TABLE ONLY public.runbook_shards
    ADD CONSTRAINT runbook_shards_pkey PRIMARY KEY (run_id, number);
ALTER TABLE ONLY public.runbook_version
    ADD CONSTRAINT runbook_version_pkc PRIMARY KEY (version_num);
CREATE INDEX runbook_actions_by_job ON public.runbook_actions USING btree (job_id, applied);
CREATE INDEX runbook_events_by_item ON public.runbook_events USING btree (job_id, item);
CREATE INDEX runbook_events_by_run ON public.runbook_events USING btree (run_id, kind);
CREATE INDEX runbook_items_by_run ON public.runbook_items USING btree (job_id, run_id) WHERE (label = '-'::text);
CREATE INDEX runbook_items_debt ON public.runbook_items USING btree (job_id, incurred_tick) WHERE ((pending > 0) AND (reason IS NOT NULL));
CREATE INDEX runbook_items_open ON public.runbook_items USING btree (job_id, label, item) WHERE (pending > 0);
CREATE INDEX runbook_items_owing ON public.runbook_items USING btree (job_id, label) WHERE ((pending > 0) AND (state = 0));
CREATE INDEX runbook_items_troubled ON public.runbook_items USING btree (job_id, pending, label, item) WHERE ((pending > 0) AND troubled);
CREATE INDEX runbook_periods_by_state ON public.runbook_periods USING btree (job_id, state);
CREATE INDEX runbook_runs_by_engine_key ON public.runbook_runs USING btree (job_id, engine_key);
CREATE INDEX runbook_runs_by_job ON public.runbook_runs USING btree (job_id, id);
