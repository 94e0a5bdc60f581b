// Why there is no ID, by what the caller can do about it.

export class SnowflakeError extends Error {
  constructor(message: string, readonly sqlstate?: string) {
    super(message);
  }
}

/** The database gave no answer. Try again. */
export class UnavailableError extends SnowflakeError {
  override name = 'UnavailableError';
}

/** No shard is free. */
export class PoolFullError extends SnowflakeError {
  override name = 'PoolFullError';
}

/** The server's clock has stepped. */
export class ClockError extends SnowflakeError {
  override name = 'ClockError';
}

/** Trying again will not help until the database or the program is changed. */
export class SetupError extends SnowflakeError {
  override name = 'SetupError';
}

/** The client was closed. */
export class ClosedError extends SnowflakeError {
  override name = 'ClosedError';
}

/** nextSync has no span, and cannot block for the one that is on its way. */
export class NotReadyError extends SnowflakeError {
  override name = 'NotReadyError';
}

const ADVICE: [RegExp, typeof SnowflakeError, string][] = [
  [/^55S03/, PoolFullError, 'Widen a full pool with snowflake_set_pool, or try again later.'],
  [/^55S0[12]/, ClockError, "Check the server's clock."],
  [/^42501/, SetupError, 'Grant this role EXECUTE on the procedure snowflake_reserve.'],
  [/^(42883|3F000)/, SetupError, 'Install snowflake 1.2 or later, and give its schema.'],
  [/^(2D000|25001)/, SetupError, 'Run the statement outside a transaction.'],
  [/^(55000|42|22|0A)/, SetupError, 'See snowflake_check() and snowflake_set_pool.'],
];

interface DriverError {
  message?: string;
  code?: unknown;
  hint?: string;
  cause?: DriverError;
}

// It keeps no cause: a driver's error can hold the connection's settings.
export function explain(thrown: unknown): SnowflakeError {
  if (thrown instanceof SnowflakeError) return thrown;
  const outer = Object(thrown) as DriverError;
  const { message, code, hint } = outer.cause?.code ? outer.cause : outer; // Drizzle wraps it
  const sqlstate = typeof code === 'string' && /^\d[\dA-Z]{4}$/.test(code) ? code : undefined;
  const [, Kind, advice] = ADVICE.find(([pattern]) => pattern.test(sqlstate ?? '')) ??
    [null, UnavailableError, 'Check that the primary can be reached, and try again.'];
  const lines = [`cannot reserve IDs: ${message || String(code ?? thrown)}`, hint, advice];
  return new Kind(lines.filter(Boolean).join('\n'), sqlstate);
}
