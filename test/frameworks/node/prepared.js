// Prepares statements, waits for a line while the key is converted, and says what each meets.
import { once } from "node:events";
import process from "node:process";
import pg from "pg";

const client = new pg.Client(process.argv[2]);
await client.connect();
const attempt = (query, key) => client.query({ ...query, values: [key] }).then(() => "ok", (error) => error.code);
const returnsKey = "SELECT id FROM orders WHERE id = $1";
const cases = {
  "has no name": { text: returnsKey },
  "takes the key": { name: "a", text: "UPDATE orders SET n = 1 WHERE id = $1" },
  "takes it as bigint": { name: "b", text: "UPDATE orders SET n = 1 WHERE id = $1::bigint" },
  "returns the key": { name: "c", text: returnsKey + "::bigint" },
  "returns it as bigint": { name: "d", text: "SELECT id::bigint FROM orders WHERE id = $1::bigint" },
};
for (const query of Object.values(cases)) await attempt(query, 1);
process.stdout.write("prepared\n");
await once(process.stdin, "data");
for (const [name, query] of Object.entries(cases)) {
  process.stdout.write(`${name}: ${await attempt(query, 1)} ${await attempt(query, 2 ** 40)}\n`);
}
await client.end();
