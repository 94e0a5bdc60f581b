CREATE EXTENSION snowflake;
CREATE TABLE orders (id serial PRIMARY KEY, total integer);
CREATE TABLE order_lines (order_id integer NOT NULL, quantity integer);
INSERT INTO orders (total) SELECT generate_series(1, 500000);
INSERT INTO order_lines SELECT id, 1 FROM orders;
ALTER TABLE order_lines ADD FOREIGN KEY (order_id) REFERENCES orders;
CREATE INDEX ON order_lines (order_id);
ANALYZE;
