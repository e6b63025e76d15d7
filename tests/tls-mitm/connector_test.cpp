#include "tls-mitm/connector.h"

#include <gmock/gmock.h>

#include "tests/support/results.h"
#include "tls-mitm/authority.h"

namespace egret::tls {
namespace {

using test::must;
using TrustStore = Handle<X509_STORE, X509_STORE_free>;

const X509* first_root_in(const TrustStore& store) {
  return X509_OBJECT_get0_X509(sk_X509_OBJECT_value(X509_STORE_get0_objects(store.get()), 0));
}

TEST(ExtraRoots, GiveEachStoreCertificatesOfItsOwn) {
  const Authority authority = must(Authority::parse(Authority::make_stored()));
  const ExtraRoots roots = must(ExtraRoots().with(authority.certificate_pem()));
  const TrustStore one(X509_STORE_new());
  const TrustStore other(X509_STORE_new());
  roots.add_to(*one);
  roots.add_to(*other);
  ASSERT_NE(first_root_in(one), nullptr);
  ASSERT_NE(first_root_in(other), nullptr);
  EXPECT_EQ(X509_cmp(first_root_in(one), first_root_in(other)), 0);
  EXPECT_NE(first_root_in(one), first_root_in(other));
}

TEST(ExtraRoots, RefuseAFileWithoutACertificateAtOnce) {
  EXPECT_THAT(test::error_of(ExtraRoots().with("no certificate")),
              testing::StartsWith("upstream.ca_file: it holds no certificate"));
}

}  // namespace
}  // namespace egret::tls
