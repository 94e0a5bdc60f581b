-- The tables that the tests and the benchmark move. A photo is on its user's shard.
CREATE TABLE users (id bigint PRIMARY KEY DEFAULT snowflake_nextval(), name text);
CREATE TABLE photos (id bigint PRIMARY KEY, user_id bigint NOT NULL REFERENCES users ON DELETE CASCADE,
                     caption text);
CREATE INDEX ON photos (user_id);
CREATE FUNCTION key_on_users_shard() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    NEW.id := coalesce(NEW.id, snowflake_nextval(snowflake_shard(NEW.user_id)));
    RETURN NEW;
END $$;
CREATE TRIGGER key_on_users_shard BEFORE INSERT ON photos FOR EACH ROW EXECUTE FUNCTION key_on_users_shard();
