// Connects to `colfs --listen`, fills a table and queries it.
//
//   PGPASSWORD=... java -cp /usr/share/java/postgresql.jar Jdbc.java PORT
import java.math.BigDecimal;
import java.sql.*;

public class Jdbc {
    public static void main(String[] args) throws SQLException {
        String url = "jdbc:postgresql://127.0.0.1:" + args[0] + "/colfs";
        try (Connection db = DriverManager.getConnection(url, "colfs", System.getenv("PGPASSWORD"))) {
            db.setAutoCommit(false); // the driver streams results only inside a transaction
            db.createStatement().execute("create table rides (station text, fare numeric(6,2))");

            PreparedStatement insert = db.prepareStatement("insert into rides values (?, ?)");
            for (int i = 1; i <= 100; i++) {
                insert.setString(1, i % 2 == 0 ? "Harbour" : "Museum");
                insert.setBigDecimal(2, BigDecimal.valueOf(25 * i, 2));
                insert.addBatch();
            }
            insert.executeBatch();
            db.commit();

            PreparedStatement query = db.prepareStatement(
                "select station, sum(fare) from rides where fare > ? group by 1 order by 1");
            query.setInt(1, 20);
            query.setFetchSize(1000);
            for (ResultSet rows = query.executeQuery(); rows.next();)
                System.out.println(rows.getString(1) + " " + rows.getBigDecimal(2));
        }
    }
}
