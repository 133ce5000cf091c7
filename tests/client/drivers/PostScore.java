import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;

/** Posts two scores on one connection: PostScore URL KEY. The default client offers to upgrade to HTTP/2. */
public class PostScore {
    public static void main(String[] words) throws Exception {
        HttpClient client = HttpClient.newHttpClient();
        for (int score : new int[] {120, 130}) {
            HttpRequest request = HttpRequest.newBuilder(URI.create(words[0]))
                .header("Authorization", "Bearer " + words[1])
                .POST(HttpRequest.BodyPublishers.ofString("{\"player\": \"ann\", \"score\": " + score + "}"))
                .build();
            System.out.println(client.send(request, HttpResponse.BodyHandlers.ofString()).body());
        }
    }
}
