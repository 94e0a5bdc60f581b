\set n 100000 * :client_id + random(1, 100000)
BEGIN;
\if :n % 2 = 0
WITH made AS (INSERT INTO orders (total) VALUES (0) RETURNING id)
INSERT INTO order_lines (order_id, quantity) SELECT id, 1 FROM made;
\else
UPDATE order_lines SET quantity = quantity + 1 WHERE order_id = :n;
UPDATE orders SET total = total + 1 WHERE id = :n;
\endif
COMMIT;
