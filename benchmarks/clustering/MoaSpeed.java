import com.yahoo.labs.samoa.instances.Attribute;
import com.yahoo.labs.samoa.instances.DenseInstance;
import com.yahoo.labs.samoa.instances.Instance;
import com.yahoo.labs.samoa.instances.Instances;
import com.yahoo.labs.samoa.instances.InstancesHeader;
import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.FileInputStream;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.Arrays;
import java.util.IntSummaryStatistics;
import moa.clusterers.AbstractClusterer;

/**
 * Times one MOA clusterer, and prints its points per CPU-second and its mean micro-cluster count.
 *
 * <p>Arguments: a file of big-endian doubles, its rows and columns, the untimed rows, a class
 * under moa.clusterers, and its options. Only the learning thread is charged: MOA does not pay
 * for its compiler or its garbage collector.
 */
public final class MoaSpeed {
  private static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();
  private static final double WARM_UP_SECONDS = 2;
  private static final double LONGEST_PASS_SECONDS = 1;
  private static final int PASSES = 3;

  private record Pass(double rate, long microClusters) {}

  public static void main(String[] args) throws Exception {
    double[][] rows = read(args[0], Integer.parseInt(args[1]), Integer.parseInt(args[2]));
    int untimed = Integer.parseInt(args[3]);
    while (cpuSeconds() < WARM_UP_SECONDS) {
      run(create(args[4], args[5]), rows, untimed);
    }
    Pass[] passes = new Pass[PASSES];
    for (int pass = 0; pass < PASSES; pass++) {
      passes[pass] = run(create(args[4], args[5]), rows, untimed);
    }
    Arrays.sort(passes, (first, second) -> Double.compare(first.rate(), second.rate()));
    Pass median = passes[PASSES / 2];
    System.out.println(median.rate() + " " + median.microClusters());
  }

  private static Pass run(AbstractClusterer model, double[][] rows, int untimed) {
    Instance[] points = new Instance[rows.length];
    Attribute[] attributes = new Attribute[rows[0].length];
    Arrays.setAll(attributes, axis -> new Attribute("x" + axis));
    InstancesHeader header = new InstancesHeader(new Instances("stream", attributes, 0));
    for (int row = 0; row < rows.length; row++) {
      points[row] = new DenseInstance(1, rows[row].clone());
      points[row].setDataset(header);
    }
    int next = 0;
    while (next < untimed) {
      model.trainOnInstanceImpl(points[next++]);
    }
    double spent = 0;
    IntSummaryStatistics counts = new IntSummaryStatistics();
    while (next < points.length && spent < LONGEST_PASS_SECONDS) {
      double start = cpuSeconds();
      for (int stop = Math.min(next + 500, points.length); next < stop; next++) {
        model.trainOnInstanceImpl(points[next]);
      }
      spent += cpuSeconds() - start;
      if (model.implementsMicroClusterer()) {
        counts.accept(model.getMicroClusteringResult().size());
      }
    }
    return new Pass((next - untimed) / spent, Math.round(counts.getAverage()));
  }

  private static AbstractClusterer create(String name, String options) throws Exception {
    Class<?> type = Class.forName("moa.clusterers." + name);
    AbstractClusterer model = (AbstractClusterer) type.getConstructor().newInstance();
    model.getOptions().setViaCLIString(options);
    model.prepareForUse();
    return model;
  }

  private static double[][] read(String path, int length, int width) throws Exception {
    double[][] rows = new double[length][width];
    try (var input = new DataInputStream(new BufferedInputStream(new FileInputStream(path)))) {
      for (double[] row : rows) {
        for (int axis = 0; axis < width; axis++) {
          row[axis] = input.readDouble();
        }
      }
    }
    return rows;
  }

  private static double cpuSeconds() {
    return THREADS.getCurrentThreadCpuTime() / 1e9;
  }
}
