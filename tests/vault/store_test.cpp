#include "vault/store.h"

#include <sqlite3.h>
#include <sys/wait.h>

#include <gmock/gmock.h>

#include <csignal>

#include "base/text.h"
#include "tests/support/results.h"
#include "tests/support/temp_folder.h"
#include "tests/vault/credentials.h"

namespace egret::vault {
namespace {

using test::error_of;
using test::must;
using testing::HasSubstr;

class StoreTest : public testing::Test {
 protected:
  StoreTest() {
    must(store.put("A", Secret("first value")));
    must(store.put("B", Secret("second value")));
  }

  Result<Store> open(const std::string& password = "right") const {
    return Store::open(folder.path(), password_of(password));
  }

  // Why the vault does not open. The password must not be asked for.
  std::string refusal() const {
    return error_of(Store::open(folder.path(), []() -> Result<Secret> { return error("asked"); }));
  }

  void edit(std::string_view sql) const { must(must(Database::open(file)).run(sql)); }
  std::string bytes() const { return must(read_file(file, 1 << 24)); }

  static std::string value_in(Store& vault, std::string_view name) {
    const auto entry = must(vault.find(name));
    if (!entry) return "absent";
    return entry->value ? std::string(entry->value->reveal()) : "damaged";
  }

  // Dies in a transaction that has already changed the file.
  void crash_while_writing() const {
    const pid_t child = ::fork();
    if (child == 0) {
      Database database = must(Database::open(file));
      for (const auto* sql : {"PRAGMA cache_size = 1", "BEGIN", "DELETE FROM entries",
                              "INSERT INTO entries VALUES ('C', '', zeroblob(500000))"}) {
        must(database.run(sql));
      }
      ::raise(SIGKILL);
    }
    ASSERT_EQ(::waitpid(child, nullptr, 0), child);
  }

  test::TempFolder folder;
  Path file = folder.path() / "vault.db";
  Store store = must(Store::create(folder.path(), Secret("right")));
};

TEST_F(StoreTest, KeepsAnyBytesAndNoneInTheClear) {
  const std::string binary("\0\xFF\n binary", 10);
  EXPECT_FALSE(must(store.put("a", Secret(binary))));
  Store again = must(open());
  EXPECT_EQ(value_in(again, "a"), binary);
  EXPECT_EQ(value_in(again, "A"), "first value");
  EXPECT_FALSE(contains(bytes(), "first value"));
  EXPECT_FALSE(contains(bytes(), "right"));
}

TEST_F(StoreTest, ReplacesAndRemoves) {
  EXPECT_TRUE(must(store.put("A", Secret("rotated"))));
  EXPECT_TRUE(must(store.remove("B")));
  EXPECT_FALSE(must(store.remove("B")));
  EXPECT_EQ(value_in(store, "A"), "rotated");
  EXPECT_EQ(must(store.entries()).size(), 1U);
}

TEST_F(StoreTest, OldCiphertextLeavesTheFile) {
  const auto rows =
      must(must(Database::open(file)).run("SELECT sealed FROM entries ORDER BY name"));
  ASSERT_TRUE(contains(bytes(), rows[0][0]));
  must(store.remove("A"));
  EXPECT_FALSE(contains(bytes(), rows[0][0]));
  must(store.rekey(Secret("next")));
  EXPECT_FALSE(contains(bytes(), rows[1][0]));
}

TEST_F(StoreTest, CreatingAgainOpensTheVaultThatIsThere) {
  const std::string before = bytes();
  EXPECT_THAT(error_of(Store::create(folder.path(), Secret("other"))), HasSubstr("wrong password"));
  Store again = must(Store::create(folder.path(), Secret("right")));
  EXPECT_EQ(value_in(again, "A"), "first value");
  EXPECT_EQ(bytes(), before);
}

TEST_F(StoreTest, AValueIsBoundToItsNameAndTime) {
  edit("UPDATE entries SET name = 'C' WHERE name = 'A'");
  EXPECT_EQ(value_in(store, "C"), "damaged");
  EXPECT_EQ(value_in(store, "B"), "second value");
  edit("UPDATE entries SET updated = '2001-01-01T00:00:00Z'");
  EXPECT_EQ(value_in(store, "B"), "damaged");
}

// Has this process killed just before SQLite's write number `count`, from 0.
void die_before_write(int count) {
  static int left = 0;
  left = count;
  const auto write_or_die = +[](int file, const void* bytes, std::size_t size, off_t offset) {
    if (left-- == 0) ::raise(SIGKILL);
    return ::pwrite(file, bytes, size, offset);
  };
  sqlite3_vfs* system = sqlite3_vfs_find(nullptr);
  for (const char* call : {"pwrite", "pwrite64"}) {
    system->xSetSystemCall(system, call, reinterpret_cast<sqlite3_syscall_ptr>(write_or_die));
  }
}

TEST_F(StoreTest, ACrashAtAnyWriteOfARekeyLosesNothing) {
  int crashes = 0;
  for (int status = SIGKILL; status == SIGKILL; ++crashes) {
    Store survivor = must(open());
    ASSERT_EQ(value_in(survivor, "A"), "first value") << crashes;
    ASSERT_EQ(value_in(survivor, "B"), "second value") << crashes;
    const pid_t child = ::fork();
    if (child == 0) {
      die_before_write(crashes);
      ::_exit(survivor.rekey(Secret("next")) ? 0 : 1);
    }
    ::waitpid(child, &status, 0);
  }
  EXPECT_GT(crashes, 5);
  Store rekeyed = must(open("next"));
  EXPECT_EQ(value_in(rekeyed, "B"), "second value");
}

TEST_F(StoreTest, RekeyingShutsOutTheOldPasswordAndItsHolders) {
  must(must(open()).rekey(Secret("next")));
  EXPECT_THAT(error_of(store.put("C", Secret("lost"))), HasSubstr("password was changed"));
  EXPECT_THAT(error_of(store.entries()), HasSubstr("password was changed"));
  EXPECT_THAT(error_of(open()), HasSubstr("wrong password"));
  Store next = must(open("next"));
  EXPECT_EQ(value_in(next, "B"), "second value");
}

TEST_F(StoreTest, ARekeyThatMeetsDamageChangesNothing) {
  edit("UPDATE entries SET sealed = x'00' WHERE name = 'B'");
  const std::string before = bytes();
  EXPECT_THAT(error_of(store.rekey(Secret("next"))), HasSubstr("entry B is damaged"));
  EXPECT_EQ(bytes(), before);
  EXPECT_EQ(value_in(store, "A"), "first value");
}

TEST_F(StoreTest, DamageIsNotTakenForAWrongPassword) {
  const std::string sound = bytes();
  for (const auto* sql :
       {"UPDATE header SET salt = zeroblob(16)", "UPDATE header SET passes = 1",
        "UPDATE header SET verifier = x''", "DELETE FROM header", "DROP TABLE header",
        "DROP TABLE entries", "PRAGMA application_id = 7", "PRAGMA user_version = 0"}) {
    edit(sql);
    EXPECT_THAT(refusal(), HasSubstr("is damaged")) << sql;
    folder.write("vault.db", sound);
  }
}

TEST_F(StoreTest, AFileCutShortIsDamagedAndLeftAsItIs) {
  const std::string sound = bytes();
  for (const std::size_t size : {0UL, 1UL, 50UL, 100UL, 4096UL, 8192UL, sound.size() - 1}) {
    folder.write("vault.db", sound.substr(0, size));
    EXPECT_THAT(refusal(), HasSubstr("is damaged")) << size;
    EXPECT_EQ(bytes(), sound.substr(0, size));
  }
}

TEST_F(StoreTest, ANewerFormatIsNotCalledDamage) {
  edit("PRAGMA user_version = 2");
  EXPECT_THAT(refusal(), HasSubstr("newer version of egret"));
}

TEST_F(StoreTest, ACrashInAWriteIsUndone) {
  const std::string before = bytes();
  crash_while_writing();
  ASSERT_NE(bytes(), before);
  Store again = must(open());
  EXPECT_EQ(value_in(again, "A"), "first value");
  EXPECT_EQ(value_in(again, "C"), "absent");
}

TEST_F(StoreTest, ANewVaultNeverMeetsAnOldOnesJournal) {
  crash_while_writing();
  std::filesystem::rename(file, folder.path() / "moved.db");
  EXPECT_THAT(error_of(Store::create(folder.path(), Secret("new"))), HasSubstr("vault.db-journal"));
  EXPECT_FALSE(Store::exists(folder.path()));
}

}  // namespace
}  // namespace egret::vault
