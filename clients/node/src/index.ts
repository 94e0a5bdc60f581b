export { connect } from './client.js';
export type { Client, Options } from './client.js';
export {
  ClockError, ClosedError, NotReadyError, PoolFullError, SetupError, SnowflakeError, UnavailableError,
} from './errors.js';
export type { Reserve } from './holder.js';
export { Layout } from './layout.js';
export type { Fields } from './layout.js';
