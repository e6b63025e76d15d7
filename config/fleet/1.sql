-- The schema, version 1. A released file never changes: the next version is the next file.
--
-- A gateway's role has no right to any table but `about`. It calls the functions below, which run
-- as the schema's owner, and it proves by a pass that a run is its own.

CREATE SCHEMA IF NOT EXISTS egret;
SET LOCAL search_path = egret, pg_temp;

CREATE TABLE about (
  version integer NOT NULL,
  id uuid NOT NULL DEFAULT gen_random_uuid(),
  pruned_before timestamptz NOT NULL DEFAULT '-infinity'
);
INSERT INTO about (version) VALUES (1);

-- One row for each run of a gateway.
CREATE TABLE gateways (
  run text PRIMARY KEY CHECK (run ~ '^[A-Za-z0-9_-]{1,64}$'),
  pass_digest bytea NOT NULL,
  signing_key text NOT NULL,
  endorsement text NOT NULL,  -- Shows that whoever has the signing key had the fleet's key too.
  role name NOT NULL DEFAULT session_user,
  max_silence interval NOT NULL CHECK (max_silence BETWEEN '1 second' AND '1 day'),
  started timestamptz NOT NULL DEFAULT now(),
  seen timestamptz NOT NULL DEFAULT now(),
  ended timestamptz,
  obeyed bigint NOT NULL DEFAULT 0,  -- The last order that is in force there.
  status text NOT NULL DEFAULT '{}'
) WITH (fillfactor = 50);
CREATE INDEX ON gateways (ended);

-- One row for each file of a chain.
CREATE TABLE files (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  run text NOT NULL REFERENCES gateways ON DELETE CASCADE,
  part bigint NOT NULL,
  name text NOT NULL,
  size bigint NOT NULL DEFAULT 0,
  first_seq bigint NOT NULL,
  records bigint NOT NULL DEFAULT 0,
  first_time text COLLATE "C" NOT NULL,  -- These two are by the gateway's clock.
  last_time text COLLATE "C" NOT NULL,
  received timestamptz NOT NULL DEFAULT now(),
  pruned boolean NOT NULL DEFAULT false,
  UNIQUE (run, part)
) WITH (fillfactor = 50);

-- Each line, byte for byte. The day is the database's own, so no gateway's clock can misplace it.
CREATE TABLE records (
  file bigint NOT NULL,
  seq bigint NOT NULL,
  received timestamptz NOT NULL,
  line text NOT NULL
) PARTITION BY RANGE (received);
CREATE INDEX ON records (file, seq);
-- The starts of files that go on past a day that was pruned.
CREATE TABLE records_kept PARTITION OF records DEFAULT;

-- No line may fail a query. PostgreSQL has no text with a zero in it, so that becomes U+FFFD.
CREATE FUNCTION parsed(line text) RETURNS jsonb LANGUAGE plpgsql IMMUTABLE
SET standard_conforming_strings = on AS $$
BEGIN
  RETURN regexp_replace(line, '(?<!\\)((?:\\\\)*)\\u0000', '\1\\ufffd', 'g')::jsonb;
EXCEPTION WHEN data_exception THEN RETURN NULL;
END $$;

CREATE VIEW log AS
  SELECT run, seq, records.received, parsed(line) AS record
  FROM records JOIN files ON files.id = file WHERE NOT pruned;

CREATE VIEW runs AS
  SELECT run, role, started, seen, ended, obeyed, status, signing_key, endorsement,
         ended IS NULL AND seen + max_silence < now() AS silent
  FROM gateways;

-- An order with no run stands, for every gateway now and later.
CREATE TABLE orders (
  id bigint PRIMARY KEY,
  run text REFERENCES gateways ON DELETE CASCADE,
  message text NOT NULL,
  role name NOT NULL DEFAULT session_user,
  given timestamptz NOT NULL DEFAULT now(),
  reply text
);
CREATE INDEX ON orders (run, id);

CREATE TABLE counts (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  agent text NOT NULL,
  name text NOT NULL,
  period bigint NOT NULL,  -- In seconds. Zero is for good.
  UNIQUE (agent, name, period)
);

-- Its upper bound keeps NaN out, which would make room for anything.
CREATE DOMAIN quantity AS numeric CHECK (VALUE BETWEEN 0 AND 1e30);

-- What comes within a sixtieth of the period shares a slot, and leaves when the last of it does.
CREATE TABLE spent (
  count bigint NOT NULL REFERENCES counts ON DELETE CASCADE,
  slot bigint NOT NULL,
  last timestamptz NOT NULL,
  amount quantity NOT NULL,
  PRIMARY KEY (count, slot)
);

-- Both figures are totals since the run began, so a call that is repeated changes nothing.
CREATE TABLE leases (
  count bigint NOT NULL REFERENCES counts ON DELETE CASCADE,
  run text NOT NULL REFERENCES gateways ON DELETE CASCADE,
  used quantity NOT NULL DEFAULT 0,
  ceiling quantity NOT NULL DEFAULT 0,
  PRIMARY KEY (count, run)
);
CREATE INDEX ON leases (run);

-- OAuth tokens. Neither the name nor the contents can be worked out without the fleet's key.
CREATE TABLE sessions (
  name text PRIMARY KEY,
  sealed text,
  holder text,
  held_until timestamptz NOT NULL DEFAULT '-infinity'
);

CREATE FUNCTION check_pass(own_run text, pass text) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
  PERFORM FROM gateways
    WHERE run = own_run AND pass_digest = sha256(convert_to(pass, 'UTF8')) AND ended IS NULL;
  IF NOT FOUND THEN
    RAISE insufficient_privilege USING MESSAGE = 'that run has ended, or is another gateway''s';
  END IF;
END $$;

-- Returns whether the run is still open.
CREATE FUNCTION enlist(own_run text, pass text, own_key text, own_endorsement text, silence bigint)
RETURNS boolean LANGUAGE sql SECURITY DEFINER SET search_path FROM CURRENT AS $$
  INSERT INTO gateways (run, pass_digest, signing_key, endorsement, max_silence)
    VALUES (own_run, sha256(convert_to(pass, 'UTF8')), own_key, own_endorsement,
            make_interval(secs => silence))
    ON CONFLICT DO NOTHING;
  SELECT ended IS NULL FROM gateways WHERE run = own_run;
$$;

CREATE FUNCTION standing_orders() RETURNS TABLE (id bigint, message text, is_standing boolean)
LANGUAGE sql SECURITY DEFINER SET search_path FROM CURRENT AS $$
  SELECT id, message, true FROM orders WHERE run IS NULL ORDER BY id;
$$;

CREATE FUNCTION check_in(own_run text, pass text, heard bigint, in_force bigint, own_status text)
RETURNS TABLE (id bigint, message text, is_standing boolean)
LANGUAGE sql SECURITY DEFINER SET search_path FROM CURRENT AS $$
  SELECT check_pass(own_run, pass);
  UPDATE gateways SET seen = now(), obeyed = in_force, status = coalesce(own_status, status)
    WHERE run = own_run;
  SELECT id, message, run IS NULL FROM orders
    WHERE id > heard AND (run IS NULL OR run = own_run) ORDER BY id;
$$;

CREATE FUNCTION reply(own_run text, pass text, order_id bigint, answer text) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path FROM CURRENT AS $$
  SELECT check_pass(own_run, pass);
  UPDATE orders SET reply = answer WHERE id = order_id AND run = own_run AND reply IS NULL;
$$;

-- A lease that was not given back stays: its gateway may have used it.
CREATE FUNCTION leave(own_run text, pass text, own_status text) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path FROM CURRENT AS $$
  SELECT check_pass(own_run, pass);
  DELETE FROM leases WHERE run = own_run AND ceiling <= used;
  UPDATE gateways SET ended = now(), status = coalesce(own_status, status) WHERE run = own_run;
$$;

CREATE FUNCTION make_partition() RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT SET timezone = 'UTC' AS $$
DECLARE
  today timestamptz := date_trunc('day', now());
  own_name text := 'records_' || to_char(today, 'YYYYMMDD');
BEGIN
  IF to_regclass(own_name) IS NOT NULL THEN RETURN; END IF;
  LOCK TABLE about IN EXCLUSIVE MODE;
  PERFORM FROM pg_class WHERE relname = own_name AND relnamespace = 'egret'::regnamespace;
  IF FOUND THEN RETURN; END IF;
  EXECUTE format('CREATE TABLE %I (LIKE records INCLUDING ALL)', own_name);
  EXECUTE format('ALTER TABLE records ATTACH PARTITION %I FOR VALUES FROM (%L) TO (%L)',
                 own_name, today, today + interval '1 day');
END $$;

-- Takes `lines`, which lack their last newline, only if the file has exactly `at_byte` bytes so
-- far. Returns how many it has now. It never waits long, since orders come by the same connection.
CREATE FUNCTION append(own_run text, pass text, own_part bigint, own_name text, at_byte bigint,
                       lines text, opening_seq bigint, opening_time text, closing_time text)
RETURNS bigint LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT
SET lock_timeout = '250ms' AS $$
DECLARE
  known files;
  added bigint;
BEGIN
  PERFORM check_pass(own_run, pass);
  IF at_byte = 0 THEN
    INSERT INTO files (run, part, name, first_seq, first_time, last_time)
      VALUES (own_run, own_part, own_name, opening_seq, opening_time, opening_time)
      ON CONFLICT DO NOTHING;
  END IF;
  SELECT * INTO known FROM files WHERE run = own_run AND part = own_part FOR UPDATE;
  IF known.size IS DISTINCT FROM at_byte THEN RETURN coalesce(known.size, 0); END IF;

  PERFORM make_partition();
  INSERT INTO records
    SELECT known.id, known.first_seq + known.records + number - 1, now(), line
    FROM string_to_table(lines, E'\n') WITH ORDINALITY AS given (line, number);
  GET DIAGNOSTICS added = ROW_COUNT;
  UPDATE files
    SET size = size + octet_length(lines) + 1, records = records + added, received = now(),
        last_time = greatest(last_time, closing_time)
    WHERE id = known.id RETURNING size INTO added;
  RETURN added;
END $$;

-- Books what a gateway has used, and moves its ceiling: never below `kept`, which it may be using
-- meanwhile. It gets all of `need` that there is room for, and of `want` a share that leaves most
-- to the others. What a silent gateway holds counts as used at the moment that its lease lapsed.
CREATE FUNCTION renew_lease(own_run text, pass text, own_agent text, own_name text,
                            own_period bigint, cap numeric, now_used numeric, idle_ms bigint,
                            kept numeric, need numeric, want numeric,
                            OUT new_ceiling numeric, OUT total numeric, OUT can_reclaim boolean,
                            OUT wait_seconds bigint)
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT SET lock_timeout = '500ms' AS $$
DECLARE
  span interval := make_interval(secs => own_period);
  last_use timestamptz := now() - make_interval(secs => greatest(idle_ms, 0) / 1000.0);
  own_count bigint;
  booked numeric;
  held numeric;
  holders bigint;
  room numeric;
BEGIN
  PERFORM check_pass(own_run, pass);
  LOOP
    SELECT id INTO own_count FROM counts
      WHERE agent = own_agent AND name = own_name AND period = own_period FOR UPDATE;
    EXIT WHEN FOUND;
    INSERT INTO counts (agent, name, period) VALUES (own_agent, own_name, own_period)
      ON CONFLICT DO NOTHING;
  END LOOP;
  INSERT INTO leases (count, run) VALUES (own_count, own_run) ON CONFLICT DO NOTHING;
  SELECT used INTO booked FROM leases WHERE count = own_count AND run = own_run;
  IF now_used > booked THEN
    INSERT INTO spent AS earlier
      VALUES (own_count, coalesce(floor(extract(epoch FROM last_use) * 60 / nullif(own_period, 0)), 0),
              last_use, now_used - booked)
      ON CONFLICT (count, slot) DO UPDATE
        SET amount = earlier.amount + excluded.amount, last = greatest(earlier.last, excluded.last);
  END IF;
  DELETE FROM spent WHERE count = own_count AND own_period > 0 AND last + span <= now();
  SELECT coalesce(sum(amount), 0) INTO total FROM spent WHERE count = own_count;

  SELECT coalesce(sum(ceiling - used), 0), count(*),
         coalesce(bool_or(ended IS NULL AND seen + max_silence > now()), false)
    INTO held, holders, can_reclaim
    FROM leases JOIN gateways USING (run)
    WHERE count = own_count AND run <> own_run AND ceiling > used
      AND (own_period = 0 OR seen + max_silence + span > now());
  room := greatest(cap - total - held, 0);
  new_ceiling := greatest(kept, now_used + least(need, room),
                          now_used + least(want, floor(room / (2 * holders + 4))));
  UPDATE leases SET used = greatest(used, now_used), ceiling = new_ceiling
    WHERE count = own_count AND run = own_run;

  -- Tokens are known only afterwards, so a gateway may have used what the others still hold.
  IF can_reclaim AND (need > room OR (want > 0 AND now_used > booked AND total + held > cap)) THEN
    PERFORM pg_notify('egret', 'short ' || encode(sha256(convert_to(own_agent, 'UTF8')), 'hex'));
  END IF;
  IF need > room AND own_period > 0 THEN
    SELECT ceil(extract(epoch FROM coalesce(min(last), now()) + span - now())) INTO wait_seconds
      FROM (SELECT last, sum(amount) OVER (ORDER BY last) AS freed FROM spent
            WHERE count = own_count) AS leaving
      WHERE cap - total - held + freed >= need;
  END IF;
END $$;

-- Returns a row if the turn is now `own_holder`'s. It outlasts a restart of the database.
CREATE FUNCTION take_turn(own_name text, own_holder text, seconds bigint)
RETURNS TABLE (sealed text) LANGUAGE sql SECURITY DEFINER SET search_path FROM CURRENT AS $$
  INSERT INTO sessions AS earlier (name, holder, held_until)
    VALUES (own_name, own_holder, now() + make_interval(secs => seconds))
    ON CONFLICT (name) DO UPDATE SET holder = excluded.holder, held_until = excluded.held_until
      WHERE earlier.held_until < now() OR earlier.holder = own_holder
    RETURNING sealed;
$$;

-- Stores the tokens, or with none ends the turn. Returns a row unless another has taken the turn meanwhile.
CREATE FUNCTION keep_session(own_name text, own_holder text, new_sealed text)
RETURNS TABLE (name text) LANGUAGE sql SECURITY DEFINER SET search_path FROM CURRENT AS $$
  UPDATE sessions
    SET sealed = coalesce(new_sealed, sealed),
        held_until = CASE WHEN new_sealed IS NULL THEN '-infinity' ELSE held_until END
    WHERE name = own_name AND holder = own_holder RETURNING name;
$$;

-- The lock makes orders appear in the order of their ids, so that no gateway passes over one.
-- An id is a time, so that none is given twice after a backup has been restored.
CREATE FUNCTION give_order(for_run text, own_message text) RETURNS bigint
LANGUAGE sql SECURITY DEFINER SET search_path FROM CURRENT AS $$
  LOCK TABLE orders IN SHARE UPDATE EXCLUSIVE MODE;
  SELECT pg_notify('egret', 'order ' || coalesce(for_run, ''));
  INSERT INTO orders (id, run, message)
    SELECT greatest(max(id) + 1, extract(epoch FROM clock_timestamp()) * 1e6), for_run, own_message
    FROM orders RETURNING id;
$$;

-- For the owner. Drops the days before `horizon`, and returns their number. A file that goes on
-- past them, or may yet, is kept whole. A gateway that has been silent since then is given up.
CREATE FUNCTION prune(horizon timestamptz) RETURNS bigint
LANGUAGE plpgsql SET search_path FROM CURRENT SET timezone = 'UTC' AS $$
DECLARE
  day text;
  dropped bigint := 0;
BEGIN
  horizon := date_trunc('day', least(horizon, now()));
  UPDATE about SET pruned_before = greatest(pruned_before, horizon);
  UPDATE gateways SET ended = seen WHERE ended IS NULL AND seen + max_silence < horizon;
  UPDATE files SET pruned = true
    WHERE NOT pruned AND received < horizon
      AND (EXISTS (SELECT FROM files later WHERE later.run = files.run AND later.part > files.part)
           OR EXISTS (SELECT FROM gateways WHERE gateways.run = files.run AND ended IS NOT NULL));
  FOR day IN SELECT relname FROM pg_inherits JOIN pg_class ON pg_class.oid = inhrelid
             WHERE inhparent = 'records'::regclass AND relname ~ '^records_[0-9]{8}$'
               AND relname < 'records_' || to_char(horizon, 'YYYYMMDD') LOOP
    EXECUTE format('ALTER TABLE records DETACH PARTITION %I', day);
    EXECUTE format('INSERT INTO records SELECT * FROM %I WHERE file IN '
                   '(SELECT id FROM files WHERE NOT pruned)', day);
    EXECUTE format('DROP TABLE %I', day);
    dropped := dropped + 1;
  END LOOP;
  DELETE FROM records_kept WHERE file IN (SELECT id FROM files WHERE pruned);
  DELETE FROM gateways
    WHERE ended < horizon
      AND NOT EXISTS (SELECT FROM files WHERE files.run = gateways.run AND NOT pruned)
      AND NOT EXISTS (SELECT FROM leases JOIN counts ON counts.id = count
                      WHERE leases.run = gateways.run
                        AND (period = 0 OR seen + max_silence + make_interval(secs => period) > now()));
  RETURN dropped;
END $$;

-- For the owner. `kind` is gateway, reader or operator.
CREATE FUNCTION admit(grantee name, kind text) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
  EXECUTE format('GRANT USAGE ON SCHEMA egret TO %1$I; GRANT SELECT ON about TO %1$I', grantee);
  IF kind = 'gateway' THEN
    EXECUTE format('GRANT EXECUTE ON FUNCTION enlist, standing_orders, check_in, reply, leave, '
                   'append, renew_lease, take_turn, keep_session TO %I', grantee);
  ELSE
    EXECUTE format('GRANT SELECT ON runs, files, records, log, orders, counts, spent, leases TO %1$I;'
                   'GRANT EXECUTE ON FUNCTION parsed TO %1$I', grantee);
  END IF;
  IF kind = 'operator' THEN
    EXECUTE format('GRANT EXECUTE ON FUNCTION give_order TO %I', grantee);
  END IF;
END $$;

REVOKE ALL ON ALL FUNCTIONS IN SCHEMA egret FROM PUBLIC;
