import java.io.IOException;
import java.io.StringReader;
import java.io.StringWriter;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import org.postgresql.PGConnection;

/** A team's round with JDBC, as docs/frameworks.md advises. */
public final class Jdbc {
  private static final String SCHEMA =
      "CREATE TABLE photos (id bigint PRIMARY KEY DEFAULT snowflake_id(), caption text)";

  private Jdbc() {}

  private static void check(String name, boolean passed) {
    System.out.println((passed ? "" : "not ") + "ok " + name);
  }

  private static Connection connect(String database) throws SQLException {
    return DriverManager.getConnection("jdbc:postgresql://127.0.0.1:" + System.getenv("PGPORT")
        + "/" + database + "?user=team&reWriteBatchedInserts=true");
  }

  private static List<String> column(ResultSet rows, String name) throws SQLException {
    List<String> values = new ArrayList<>();
    while (rows.next()) {
      values.add(String.valueOf(rows.getObject(name)));
    }
    return values;
  }

  private static List<String> stored(Connection database) throws SQLException {
    return column(database.createStatement().executeQuery(
        "SELECT id::text FROM photos ORDER BY photos.id"), "id");
  }

  private static List<String> insert(Connection database, int count) throws SQLException {
    PreparedStatement insert =
        database.prepareStatement("INSERT INTO photos (caption) VALUES (?)", new String[] {"id"});
    for (int number = 0; number < count; number++) {
      insert.setString(1, "photo " + number);
      insert.addBatch();
    }
    insert.executeBatch();
    return column(insert.getGeneratedKeys(), "id");
  }

  // What tools that compare schemas go by.
  private static List<String> describe(Connection database) throws SQLException {
    List<String> found = column(
        database.getMetaData().getTables(null, "public", "%", new String[] {"TABLE"}),
        "TABLE_NAME");
    found.addAll(column(
        database.getMetaData().getColumns(null, "public", "photos", "id"), "COLUMN_DEF"));
    return found;
  }

  private static boolean decodes(Connection database, String id) throws SQLException {
    PreparedStatement query = database.prepareStatement("SELECT snowflake_shard(?, ?) AS shard");
    boolean isRight = true;
    // From the fifth run on, the driver prepares it on the server and sends binary values.
    for (int run = 0; run < 10; run++) {
      query.setLong(1, Long.parseLong(id));
      query.setString(2, "instagram");
      isRight &= column(query.executeQuery(), "shard").equals(List.of("5"));
    }
    return isRight;
  }

  /** Prints each step's result. */
  public static void main(String[] arguments) throws SQLException, IOException {
    Connection app = connect("app");
    System.out.println("pgJDBC " + app.getMetaData().getDriverVersion());
    Statement statement = app.createStatement();
    statement.execute(SCHEMA);
    List<String> ids = insert(app, 50);
    check("a batch returns its exact IDs", ids.size() == 50 && ids.equals(stored(app)));
    check("a layout can be a String", decodes(app, ids.get(0)));

    statement.execute("CREATE DATABASE app_test TEMPLATE with_snowflake");
    Connection test = connect("app_test");
    test.createStatement().execute(SCHEMA);
    check("a test database from the template has the same schema, and no other table",
        describe(test).equals(describe(app))
            && describe(app).equals(List.of("photos", "snowflake_id()")));

    StringWriter fixtures = new StringWriter();
    app.unwrap(PGConnection.class).getCopyAPI().copyOut("COPY photos TO STDOUT", fixtures);
    test.unwrap(PGConnection.class).getCopyAPI()
        .copyIn("COPY photos FROM STDIN", new StringReader(fixtures.toString()));
    ids.addAll(insert(test, 1));
    check("fixtures load, and IDs go on after them", ids.equals(stored(test)));
  }
}
