import java.math.BigDecimal;
import java.sql.*;
import java.time.*;
import java.util.Objects;

/** Arguments: the port. It throws at the first thing that is wrong. */
public class JdbcTest {
    static void expect(Object found, Object expected) {
        if (!Objects.deepEquals(found, expected))
            throw new AssertionError(found + " is not " + expected);
    }

    static void expectFailure(Statement statement, String sql, String state) {
        try {
            statement.execute(sql);
        } catch (SQLException error) {
            expect(error.getSQLState(), state);
            return;
        }
        throw new AssertionError(sql + " did not fail");
    }

    /** From a statement's fifth run on, the driver names it and reads binary values. */
    static void roundTrips(Connection db) throws SQLException {
        Object[] values = {true, (short) -7, 123456, -1L << 60, new BigDecimal("-12345.678"), 1.5f,
            0.1, "it's $1; é", LocalDate.of(1999, 12, 31), LocalTime.of(23, 59, 1, 5000),
            LocalDateTime.of(2024, 2, 29, 1, 2, 3),
            OffsetDateTime.of(2024, 2, 29, 1, 2, 3, 0, ZoneOffset.UTC), new byte[] {0, -1}};
        for (Object value : values) {
            PreparedStatement echo = db.prepareStatement("select ? as " + value.getClass()
                .getSimpleName().replace("[]", "s"));
            for (int run = 0; run < 7; run++) {
                echo.setObject(1, value);
                ResultSet row = echo.executeQuery();
                row.next();
                expect(value instanceof byte[] ? row.getBytes(1)
                                               : row.getObject(1, value.getClass()), value);
            }
        }
    }

    static void batches(Connection db, Statement statement) throws SQLException {
        statement.execute("create table batched (n int primary key, day date, at timestamp)");
        PreparedStatement insert = db.prepareStatement("insert into batched values (?, ?, ?)");
        expect(insert.getParameterMetaData().getParameterTypeName(2), "date");
        for (int n : new int[] {1, 2, 3}) {
            insert.setInt(1, n);
            insert.setDate(2, Date.valueOf("2024-01-0" + n));
            insert.setTimestamp(3, n == 2 ? null : Timestamp.valueOf("2024-01-01 10:00:00.5"));
            insert.addBatch();
        }
        expect(insert.executeBatch(), new int[] {1, 1, 1});
        ResultSet first = statement.executeQuery("select day, at from batched where n = 1");
        first.next();
        expect(first.getString(1) + " " + first.getString(2), "2024-01-01 2024-01-01 10:00:00.5");
        for (int n : new int[] {4, 1}) {
            insert.setInt(1, n);
            insert.addBatch();
        }
        try {
            insert.executeBatch();
            throw new AssertionError("a duplicate was inserted");
        } catch (BatchUpdateException error) {
            expect(error.getSQLState(), "23505");
        }
        expect(statement.executeUpdate("update batched set at = null where day > '2024-01-01'"), 2);
        expect(statement.executeUpdate("delete from batched"), 3);
    }

    static void changedTable(Connection db, Statement statement) throws SQLException {
        PreparedStatement all = db.prepareStatement("select * from batched");
        for (int run = 0; run < 7; run++)
            all.executeQuery();
        statement.execute("alter table batched drop column day");
        expect(all.executeQuery().getMetaData().getColumnCount(), 2);
    }

    /** The result is far too long to be fetched whole. */
    static void fetchSize(Connection db, Statement statement) throws SQLException {
        db.setAutoCommit(false);
        statement.setFetchSize(777);
        ResultSet rows = statement.executeQuery("select * from generate_series(1, 100000000000)");
        for (long n = 1; n <= 50000; n++) {
            rows.next();
            expect(rows.getLong(1), n);
        }
        db.rollback();
        db.setReadOnly(true);
        expectFailure(statement, "delete from batched", "25006");
        db.rollback();
    }

    public static void main(String[] args) throws SQLException {
        String url = "jdbc:postgresql://127.0.0.1:" + args[0] + "/colfs";
        try (Connection db = DriverManager.getConnection(url, "colfs", System.getenv("PGPASSWORD"))) {
            Statement statement = db.createStatement();
            expect(db.getSchema(), "public");
            expect(db.isValid(60), true);
            expect(db.getTransactionIsolation(), Connection.TRANSACTION_REPEATABLE_READ);
            db.setTransactionIsolation(Connection.TRANSACTION_READ_COMMITTED);
            expectFailure(statement, "select 1 / 0", "22012");
            roundTrips(db);
            batches(db, statement);
            changedTable(db, statement);
            fetchSize(db, statement);
        }
    }
}
