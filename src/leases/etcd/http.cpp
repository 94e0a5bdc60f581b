#include "leases/etcd/http.h"

#include <array>
#include <csignal>

#include "core/scanner.h"

#include "leases/etcd/failure.h"

namespace snowflake::etcd {
namespace {

constexpr long kTimeoutMs = 2000;
constexpr size_t kMaxBodyBytes = size_t{16} << 20;

size_t take_body(char* data, size_t /*one*/, size_t size, void* response) noexcept try {
  std::string& body = static_cast<Response*>(response)->body;
  if (body.size() + size > kMaxBodyBytes) return 0;
  body.append(data, size);
  return size;
} catch (const std::bad_alloc&) {
  return 0;
}

size_t take_header(char* data, size_t /*one*/, size_t size, void* response) noexcept {
  if (Scanner in{{data, size}}; in.take("Date:")) {
    std::array<char, 64> text{};
    in.rest.copy(text.data(), text.size() - 1);
    const time_t seconds = curl_getdate(text.data(), nullptr);
    if (seconds > 0) static_cast<Response*>(response)->date_ms = seconds * int64_t{1000};
  }
  return size;
}

// libcurl looks names up in a thread, which inherits this. The server's handlers must not run
// there.
class SignalsBlocked {
 public:
  SignalsBlocked() noexcept {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before_);
  }
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

template <typename Value>
void set(CURL* request, CURLoption option, Value value) {
  if (const CURLcode code = curl_easy_setopt(request, option, value); code != CURLE_OK) {
    throw Failure(std::string("libcurl refused an option: ") + curl_easy_strerror(code));
  }
}

}  // namespace

Http::Http(const Address& address, bool (*is_interrupted)())
    : is_interrupted_(is_interrupted),
      connections_(nullptr, curl_multi_cleanup),
      request_(curl_easy_init(), curl_easy_cleanup) {
  connections_.reset(curl_multi_init());  // after curl_easy_init, which sets the library up
  if (!request_ || !connections_) throw Failure("libcurl could not start");
  CURL* request = request_.get();
  set(request, CURLOPT_NOSIGNAL, 1L);
  set(request, CURLOPT_TIMEOUT_MS, kTimeoutMs);
  set(request, CURLOPT_PROXY, "");  // whatever the environment says
  set(request, CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
  set(request, CURLOPT_WRITEFUNCTION, take_body);
  set(request, CURLOPT_HEADERFUNCTION, take_header);
  if (!address.cacert.empty()) {
    set(request, CURLOPT_CAINFO, address.cacert.c_str());
    curl_easy_setopt(request, CURLOPT_CAPATH, nullptr);  // not the system's authorities as well
  }
#if LIBCURL_VERSION_NUM >= 0x075700
  // Or a new authority would be unknown for a day. TLS libraries that have no such cache refuse it.
  curl_easy_setopt(request, CURLOPT_CA_CACHE_TIMEOUT, 0L);
#endif
  if (!address.cert.empty()) set(request, CURLOPT_SSLCERT, address.cert.c_str());
  if (!address.key.empty()) set(request, CURLOPT_SSLKEY, address.key.c_str());
  set(request, CURLOPT_KEYPASSWD, "");  // or an encrypted key would ask on the terminal
}

CURLcode Http::perform() {
  CURLM* connections = connections_.get();
  CURLcode result = CURLE_ABORTED_BY_CALLBACK;
  curl_multi_add_handle(connections, request_.get());
  while (!is_interrupted_()) {
    int count = 0;
    if (const SignalsBlocked blocked; curl_multi_perform(connections, &count) != CURLM_OK) break;
    if (const CURLMsg* done = curl_multi_info_read(connections, &count)) {
      result = done->data.result;
      break;
    }
    curl_multi_poll(connections, nullptr, 0, 100, nullptr);
  }
  curl_multi_remove_handle(connections, request_.get());
  return result;
}

Response Http::post(const std::string& url, const std::string& body, const std::string& token) {
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers(nullptr, curl_slist_free_all);
  // With hasleader, a member that is cut off says so at once.
  for (const std::string& header :
       {std::string("Content-Type: application/json"), std::string("Expect:"),
        std::string("Grpc-Metadata-hasleader: true"), "Authorization: " + token}) {
    curl_slist* longer = curl_slist_append(headers.get(), header.c_str());
    if (longer == nullptr) throw std::bad_alloc();
    if (!headers) headers.reset(longer);
  }

  Response response{};
  std::array<char, CURL_ERROR_SIZE> cause{};
  CURL* request = request_.get();
  set(request, CURLOPT_URL, url.c_str());
  set(request, CURLOPT_HTTPHEADER, headers.get());
  set(request, CURLOPT_POSTFIELDS, body.c_str());
  set(request, CURLOPT_WRITEDATA, &response);
  set(request, CURLOPT_HEADERDATA, &response);
  set(request, CURLOPT_ERRORBUFFER, cause.data());
  const CURLcode result = perform();
  set(request, CURLOPT_ERRORBUFFER, nullptr);

  if (result == CURLE_WRITE_ERROR) throw Failure("the reply is larger than 16 MB");
  // The details of these two have a duration, which would make each failure a new one for the log.
  if (result == CURLE_OPERATION_TIMEDOUT || result == CURLE_COULDNT_CONNECT) cause = {};
  if (result != CURLE_OK)
    throw Failure(cause[0] != '\0' ? cause.data() : curl_easy_strerror(result));
  curl_easy_getinfo(request, CURLINFO_RESPONSE_CODE, &response.status);
  return response;
}

}  // namespace snowflake::etcd
