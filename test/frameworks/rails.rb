# frozen_string_literal: true

# A team's round with Active Record, as docs/frameworks.md advises.
require 'active_record'
require 'active_record/fixtures'
require 'active_support/all'
require 'fileutils'
require 'logger'

require 'active_record/connection_adapters/postgresql_adapter'
ActiveRecord::ConnectionAdapters::PostgreSQLAdapter.prepend(
  Module.new { def schema_names = super - ['snowflake_internal'] }
)
ActiveRecord::Tasks::DatabaseTasks.structure_dump_flags = ['--exclude-schema=snowflake_internal']

def check(name, passed) = puts("#{'not ' unless passed}ok #{name}")

def connection = ActiveRecord::Base.connection

def connect(database) = ActiveRecord::Base.establish_connection(adapter: 'postgresql', database: database)

def settings(name, **options) = { 'adapter' => 'postgresql', 'database' => name, **options.stringify_keys }

def schema_text
  source = ActiveRecord.version >= Gem::Version.new('7.2') ? connection.pool : connection
  StringIO.new.tap { |text| ActiveRecord::SchemaDumper.dump(source, text) }.string
end

def structure_text(name)
  ActiveRecord::Tasks::DatabaseTasks.structure_dump(settings(name), "#{name}.sql")
  File.read("#{name}.sql").gsub(/^\\(un)?restrict .*/, '')
end

def failure
  yield
  ''
rescue StandardError => e
  e.message
end

# What rails db:test:prepare does.
def prepare_test_database(name, file = './schema.rb', **options)
  ActiveRecord::Tasks::DatabaseTasks.create(settings(name, **options))
  connect(name)
  file.end_with?('.rb') ? load(file) : ActiveRecord::Tasks::DatabaseTasks.structure_load(settings(name), file)
end

def load_fixtures(table)
  FileUtils.mkdir_p('fixtures')
  File.write("fixtures/#{table}.yml", "sunset:\n  caption: Sunset\n")
  ActiveRecord::FixtureSet.reset_cache
  ActiveRecord::FixtureSet.create_fixtures('fixtures', table)
end

class Photo < ActiveRecord::Base; end
class Order < ActiveRecord::Base; end

# One new table, and one that is to be converted.
class CreateTables < ActiveRecord::Migration[6.1]
  def change
    create_table :photos, id: :bigint, default: -> { "snowflake_id(layout => 'instagram')" } do |table|
      table.text :caption
    end
    create_table(:orders, id: :serial) { |table| table.text :caption }
    create_table(:lines) { |table| table.references :order, type: :integer, foreign_key: true }
  end
end

# An online conversion.
class ConvertOrders < ActiveRecord::Migration[6.1]
  disable_ddl_transaction!

  def up
    select_values("SELECT statement FROM snowflake_convert_online('{orders.id}')").each { |sql| execute sql }
  end
end

puts "Active Record #{ActiveRecord::VERSION::STRING}"
ActiveRecord::Migration.verbose = false
connect('app')
CreateTables.migrate(:up)
photo = Photo.create!(caption: 'first')
check 'an insert returns the exact ID', photo.id.to_s == connection.select_value('SELECT id::text FROM photos')
check 'the ID finds the row', photo.id > 2**53 && Photo.find(photo.id.to_s).caption == 'first'

connection.execute('INSERT INTO orders DEFAULT VALUES')
ConvertOrders.migrate(:up)
check 'a migration converts a key online', Order.create!.id > photo.id && Order.find(1)

schema = schema_text
File.write('schema.rb', schema)
check 'schema.rb has only the team\'s tables', schema.scan(/create_table "(\w+)"/).flatten == %w[lines orders photos]
check 'and Rails sees no schema of the extension', connection.schema_names == ['public']

structure = structure_text('app')
prepare_test_database('sql_test', 'app.sql', template: 'without_layout')
check 'structure.sql loads into the template for restores, and dumps the same', structure_text('sql_test') == structure
check 'with the layout', Photo.create!.id > photo.id

check 'without the template, the team may not create the extension',
      failure { prepare_test_database('plain_test') }.include?('permission denied to create extension')
prepare_test_database('app_test', template: 'with_snowflake')
check 'with it, schema.rb loads and dumps the same', schema_text == schema
load './schema.rb'
check 'and loads again over itself', schema_text == schema

%w[photos orders].each { |table| load_fixtures(table) }
check 'fixtures load', Photo.count == 1 && Order.count == 1
check 'and IDs go on after them', Photo.create!.id > photo.id && Order.create!.id > photo.id

connection.create_table(:olds, id: :bigint, default: -> { 'snowflake_nextval()' }) { |table| table.text :caption }
check 'a default with "nextval" in it breaks fixtures', failure { load_fixtures('olds') }.include?('setval')

prepare_test_database('unset_test', template: 'without_layout')
check 'a database that lacks the layout refuses', failure { Photo.create! }.include?('layout is not')
