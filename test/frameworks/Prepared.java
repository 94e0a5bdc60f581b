import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.LinkedHashMap;
import java.util.Map;

/** Prepares statements, waits for a line while the key is converted, and says what each meets. */
public final class Prepared {
  private Prepared() {}

  private static PreparedStatement prepare(String url, boolean commits, String sql)
      throws SQLException {
    Connection database = DriverManager.getConnection(url);
    database.setAutoCommit(commits);
    PreparedStatement statement = database.prepareStatement(sql);
    // From the fifth run on, the driver prepares it on the server.
    for (int run = 0; run < 6; run++) {
      attempt(statement, 1);
    }
    return statement;
  }

  private static String attempt(PreparedStatement statement, long key) throws SQLException {
    Connection database = statement.getConnection();
    try {
      statement.setLong(1, key);
      statement.execute();
      return "ok";
    } catch (SQLException error) {
      return error.getSQLState();
    } finally {
      if (!database.getAutoCommit()) {
        database.rollback();
      }
    }
  }

  /** Takes the JDBC URL. */
  public static void main(String[] arguments) throws Exception {
    String url = arguments[0];
    String returnsKey = "SELECT id FROM orders WHERE id = ?";
    Map<String, PreparedStatement> cases = new LinkedHashMap<>();
    cases.put("takes the key", prepare(url, false, "UPDATE orders SET n = 1 WHERE id = ?"));
    cases.put("returns the key", prepare(url, true, returnsKey));
    cases.put("returns it in a transaction", prepare(url, false, returnsKey));
    cases.put("the same with autosave", prepare(url + "&autosave=conservative", false, returnsKey));
    System.out.println("prepared");
    new BufferedReader(new InputStreamReader(System.in)).readLine();
    for (Map.Entry<String, PreparedStatement> each : cases.entrySet()) {
      PreparedStatement statement = each.getValue();
      System.out.println(
          each.getKey() + ": " + attempt(statement, 1) + " " + attempt(statement, 1L << 40));
    }
  }
}
